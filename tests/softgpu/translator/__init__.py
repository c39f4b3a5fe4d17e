"""From PTX to a program for the runtime.

`syntax` reads the text, and `assembler` turns a kernel into a list of instructions. Each distinct
`form` of instruction, such as an addition of a register and a constant, becomes one small C
function, by the templates in `integers`, `floats`, `moves` and `collectives`. Kernels share those
functions, so a new kernel seldom needs the C compiler.
"""
