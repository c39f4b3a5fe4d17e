// Runs one block at a time; each CUDA thread is a fiber.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#include <fenv.h>
#include <sys/mman.h>
#include "rt.h"
#define STACK (512 << 10)
#define ARENA (1ul << 42)
Thread *T;
u32 ctaid[3], ntid[3], nctaid[3], dyn_bytes, sm_limit;
u8 SM[256 << 10] __attribute__((aligned(1024)));
enum { READY, WARP, BLOCK, DONE };
static struct F {
    Thread t;
    void *sp;
    int st;
    u32 mask;
} fib[1024];
static u32 waiting[32], gone[32];
static void *main_sp;
static u8 *stacks;
static int fibers, failed;
static void (*kernel)(void **);
static void **params;
char message[512], race_message[4096];
u8 *arena;
u16 *valid;
int reverse, races, lockstep = 1;
static u32 epoch, block_no, block0;
static u64 slot[1024][24];
void sw(void **from, void *to);
__asm__(
    ".text\n.hidden sw\n.globl sw\nsw: push %rbp\npush %rbx\npush %r12\npush %r13\npush %r14\npush %r15\nmov "
    "%rsp,(%rdi)\nmov %rsi,%rsp\npop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\nret\n");
#define ME ((struct F *)T)
static inline void yield(void) { sw(&ME->sp, main_sp); }
void init(void) {
    int f = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    stacks = mmap(0, 1025ul * STACK, 3, f, -1, 0);
    arena = mmap(0, ARENA, 3, f, -1, 0);
    valid = mmap(0, ARENA >> 11, 3, f, -1, 0);
}
void trap(const char *why, int line) {
    snprintf(message, 512, "%s at PTX line %d, block %u thread %u", why, line, ctaid[0], T->id);
    failed = 1;
    yield();
}
static void release(int w, u32 mask) {
    if (mask & ~gone[w] & ~waiting[w])
        return;
    for (u32 m = mask & waiting[w]; m; m &= m - 1)
        fib[w * 32 + __builtin_ctz(m)].st = READY;
    waiting[w] &= ~mask;
}
void texit(void) {
    int w = T->id >> 5;
    ME->st = DONE;
    gone[w] |= 1u << T->lane;
    for (u32 m = waiting[w]; m; m &= m - 1)
        release(w, fib[w * 32 + __builtin_ctz(m)].mask);
    yield();
}
static void entry(void) {
    kernel(params);
    texit();
}
void bar(void) {
    ME->st = BLOCK;
    yield();
}
void soft(void) {
    if (lockstep)
        yield();
}
void wsync(u32 mask) {
    int w = T->id >> 5;
    ME->st = WARP;
    ME->mask = mask;
    waiting[w] |= 1u << T->lane;
    release(w, mask);
    yield();
}
int bar_red(int op, int v) {
    slot[T->id][0] = v;
    bar();
    int n = 0, all = 0;
    for (int i = 0; i < fibers; i++)
        if (fib[i].st != DONE)
            n += !!slot[i][0], all++;
    bar();
    return op == 0 ? n : op == 1 ? n == all : n > 0;
}
#include <time.h>
double left = 1e18;
static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}
int launch(void (*k)(void **), void **p, u32 *g, u32 *b, u32 dyn, u32 limit, int check) {
    kernel = k;
    params = p;
    memcpy(nctaid, g, 12);
    memcpy(ntid, b, 12);
    dyn_bytes = dyn;
    sm_limit = limit;
    failed = 0;
    races = check;
    race_message[0] = 0;
    fibers = b[0] * b[1] * b[2];
    int warps = (fibers + 31) / 32;
    u64 blocks = (u64)g[0] * g[1] * g[2];
    block0 = block_no + 1;
    double t0 = now();
    for (u64 q = 0; q < blocks; q++) {
        u64 n = reverse ? blocks - 1 - q : q;
        ctaid[0] = n % g[0];
        ctaid[1] = n / g[0] % g[1];
        ctaid[2] = n / g[0] / g[1];
        block_no++;
        epoch++;
        if (q % 8 == 0 && now() - t0 > left) {
            left = -1;
            return 2;
        }
        memset(SM, 0xff, limit);
        for (int w = 0; w < warps; w++)
            waiting[w] = 0, gone[w] = fibers - w * 32 >= 32 ? 0 : ~0u << (fibers - w * 32);
        for (int i = 0; i < fibers; i++) {
            struct F *f = fib + i;
            f->t = (Thread){{i % b[0], i / b[0] % b[1], i / b[0] / b[1]}, i, i & 31};
            f->st = READY;
            void **sp = (void **)(stacks + (i + 1ul) * STACK - (i % 61) * 1088);
            *--sp = 0;
            *--sp = entry;
            f->sp = sp - 6;
        }
        for (;;) {
            for (int v = 0; v < warps; v++) {
                int w = reverse ? warps - 1 - v : v, hi = w * 32 + 32 < fibers ? w * 32 + 32 : fibers;
                for (int ran = 1; ran;) {
                    ran = 0;
                    for (int i = w * 32; i < hi; i++)
                        if (fib[i].st == READY) {
                            T = &fib[i].t;
                            sw(&main_sp, fib[i].sp);
                            if (failed)
                                return 1;
                            ran = 1;
                        }
                }
            }
            int at = 0;
            for (int i = 0; i < fibers; i++) {
                if (fib[i].st == WARP) {
                    snprintf(message, 512, "deadlock: thread %d waits for its warp", i);
                    return 1;
                }
                if (fib[i].st == BLOCK)
                    fib[i].st = READY, at++;
            }
            epoch++;
            if (!at)
                break;
        }
    }
    left -= now() - t0;
    return 0;
}
// Races in global memory: two warps or blocks touch one address, one of them changing it, with no barrier
// between.
typedef struct {
    u64 a;
    u32 wb, we, wl, rb, re, rl, rb2, rl2;
    short ww, rw, atom;
} Cell;
#define CELLS (1 << 22)
static Cell *cells;
static void report(const char *what, int l1, int l2) {
    char s[96];
    snprintf(s, 96, "%s:%d:%d;", what, l1, l2);
    if (!strstr(race_message, s) && strlen(race_message) < 3900)
        strcat(race_message, s);
}
static void track(u64 a, int kind, int line) {
    if (!cells)
        cells = calloc(CELLS, sizeof(Cell));
    Cell *c = cells + ((a >> 2) + (a >> 24) * 7919 + (a & 3) * 1000003) % CELLS;
    if (c->a != a) {
        memset(c, 0, sizeof *c);
        c->a = a;
    }
    int w = T->id >> 5;
    if (c->wb >= block0 && !(kind == 2 && c->atom)) {
        if (c->wb != block_no)
            report(kind ? "block-WW" : "block-WR", c->wl, line);
        else if (c->we == epoch && c->ww != w)
            report(kind ? "warp-WW" : "warp-WR", c->wl, line);
    }
    if (kind) {
        if (c->rb2 >= block0 && c->rb2 != block_no)
            report("block-RW", c->rl2, line);
        else if (c->rb == block_no && c->re == epoch && c->rw != w)
            report("warp-RW", c->rl, line);
        c->wb = block_no;
        c->we = epoch;
        c->ww = w;
        c->wl = line;
        c->atom = kind == 2;
    } else {
        if (c->rb2 < block0)
            c->rb2 = block_no, c->rl2 = line;
        c->rw = (c->rb == block_no && c->re == epoch && c->rw != w) ? -1 : w;
        c->rb = block_no;
        c->re = epoch;
        c->rl = line;
    }
}
void stored(void *p, const void *v, int n, int line) {
    if (races && memcmp(p, v, n))
        track((u64)p, 1, line);
    memcpy(p, v, n);
}
// kind: 0 load, 1 store, 2 atomic; +4 for a generic address; the element's bytes from bit 8
void *gm(u64 a, int n, int kind, int line, void *lo, void *hi) {
    u64 o = a - (u64)arena;
    int el = kind >> 8;
    kind &= 255;
    if (a & (n - 1))
        trap("misaligned global address", line);
    if (o >= ARENA) {
        if (!((void *)a >= lo && (void *)a < hi) &&
            !(kind & 4 && (a - (u64)SM < sizeof SM || a - (u64)stacks < 1025ul * STACK)))
            trap("address outside device memory", line);
        return (void *)a;
    }
    if ((o & 4095) + n > valid[o >> 12])
        trap(kind & 3 ? "global write out of bounds" : "global read out of bounds", line);
    if (races && (kind & 3) != 1)
        for (int i = 0; i < n; i += el ? el : n)
            track(a + i, kind & 3, line);
    return (void *)a;
}
void *sm(u32 a, int n, int kind, int line) {
    if (a & (n - 1))
        trap("misaligned shared address", line);
    if ((u64)a + n > sm_limit)
        trap("shared access out of bounds", line);
    return SM + a;
}
#define W (slot + (T->id & ~31u))
u64 shfl(int mode, u32 a, u32 b, u32 c, u32 mask) {
    slot[T->id][0] = a;
    wsync(mask);
    int l = T->lane, seg = c >> 8 & 31, mx = (l & seg) | (c & 31 & ~seg), mn = l & seg, j, p;
    b &= 31;
    if (mode == 0)
        j = l - b, p = j >= mx;
    else if (mode == 1)
        j = l + b, p = j <= mx;
    else if (mode == 2)
        j = l ^ b, p = j <= mx;
    else
        j = mn | (b & ~seg), p = j <= mx;
    u64 r = (u32)W[p ? j : l][0] | (u64)p << 32;
    wsync(mask);
    return r;
}
u32 ballot(int p, u32 mask, u32 *who) {
    slot[T->id][0] = p;
    wsync(mask);
    u32 r = 0, m = mask & ~gone[T->id >> 5];
    *who = m;
    for (int i = 0; i < 32; i++)
        if (m >> i & 1 && W[i][0])
            r |= 1u << i;
    wsync(mask);
    return r;
}
u32 match_any(u64 a, u32 mask) {
    slot[T->id][0] = a;
    wsync(mask);
    u32 r = 0, m = mask & ~gone[T->id >> 5];
    for (int i = 0; i < 32; i++)
        if (m >> i & 1 && W[i][0] == a)
            r |= 1u << i;
    wsync(mask);
    return r;
}
u32 redux(int op, u32 a, u32 mask) {
    slot[T->id][0] = a;
    wsync(mask);
    u32 r = a, m = mask & ~gone[T->id >> 5];
    for (int i = 0; i < 32; i++)
        if (m >> i & 1 && i != T->lane) {
            u32 x = W[i][0];
            switch (op) {
            case 0:
                r += x;
                break;
            case 1:
                r = x < r ? x : r;
                break;
            case 2:
                r = x > r ? x : r;
                break;
            case 3:
                r = (s32)x < (s32)r ? x : r;
                break;
            case 4:
                r = (s32)x > (s32)r ? x : r;
                break;
            case 5:
                r &= x;
                break;
            case 6:
                r |= x;
                break;
            default:
                r ^= x;
            }
        }
    wsync(mask);
    return r;
}
void ldmatrix(u32 *o, int n, int trans, u32 a, int line) {
    slot[T->id][0] = a;
    wsync(~0u);
    int g = T->lane >> 2, t = T->lane & 3;
    for (int m = 0; m < n; m++)
        o[m] = trans ? ((u16 *)sm(W[8 * m + 2 * t][0], 16, 0, line))[g] |
                           (u32)((u16 *)sm(W[8 * m + 2 * t + 1][0], 16, 0, line))[g] << 16
                     : ((u32 *)sm(W[8 * m + g][0], 16, 0, line))[t];
    wsync(~0u);
}
void stmatrix(u32 *o, int n, int trans, u32 a, int line) {
    slot[T->id][0] = a;
    wsync(~0u);
    int g = T->lane >> 2, t = T->lane & 3;
    for (int m = 0; m < n; m++)
        if (trans) {
            ((u16 *)sm(W[8 * m + 2 * t][0], 16, 1, line))[g] = o[m];
            ((u16 *)sm(W[8 * m + 2 * t + 1][0], 16, 1, line))[g] = o[m] >> 16;
        } else
            ((u32 *)sm(W[8 * m + g][0], 16, 1, line))[t] = o[m];
    wsync(~0u);
}
// Tensor cores: exact products, aligned to the largest term and cut to 24 fraction bits, then a truncated
// result.
static inline f32 dot(f32 c, const f32 *a, const f32 *b, int k) {
    f32 p[16], big = fabsf(c);
    for (int i = 0; i < k; i++) {
        p[i] = a[i] * b[i];
        f32 x = fabsf(p[i]);
        big = x > big ? x : big;
    }
    f64 s = c;
    R e = {.f64 = big};
    if (big == 0 || !isfinite(big)) {
        for (int i = 0; i < k; i++)
            s += p[i];
        return s;
    }
    u64 x = e.u64 >> 52;
    R up = {.u64 = (2046 - x + 24) << 52}, down = {.u64 = (x - 24) << 52};
    s = trunc(c * up.f64);
    for (int i = 0; i < k; i++)
        s += trunc(p[i] * up.f64);
    R r = {.f64 = s * down.f64};
    if (r.f64 == r.f64)
        r.u64 &= ~((1ul << 29) - 1);
    return r.f64;
}
static void a_rows(f32 A[2][16], int k) {
    int g = T->lane >> 2;
    for (int r = 0; r < 2; r++)
        for (int j = 0; j < k; j++)
            A[r][j] = ((R *)&W[g * 4 + (j & 7) / 2][r + 2 * (j >> 3)])->h[j & 1];
}
void mma_f16(f32 *d, u32 *a, u32 *b, int k) {
    u64 *s = slot[T->id];
    for (int i = 0; i < k / 4; i++)
        s[i] = a[i];
    for (int i = 0; i < k / 8; i++)
        s[8 + i] = b[i];
    wsync(~0u);
    f32 A[2][16], B[16];
    a_rows(A, k);
    for (int c = 0; c < 2; c++) {
        int col = (T->lane & 3) * 2 + c;
        for (int j = 0; j < k; j++)
            B[j] = ((R *)&W[col * 4 + (j & 7) / 2][8 + (j >> 3)])->h[j & 1];
        for (int r = 0; r < 2; r++)
            for (int j = 0; j < k; j += 8)
                d[2 * r + c] = dot(d[2 * r + c], A[r] + j, B + j, 8);
    }
    wsync(~0u);
}
void mma_f64(f64 *d, f64 *a, f64 *b, int m, int k) {
    f64 *s = (f64 *)slot[T->id];
    int h = m / 8, g = T->lane >> 2;
    for (int i = 0; i < h * k / 4; i++)
        s[i] = a[i];
    for (int i = 0; i < k / 4; i++)
        s[8 + i] = b[i];
    wsync(~0u);
    for (int r = 0; r < h; r++)
        for (int c = 0; c < 2; c++) {
            int col = (T->lane & 3) * 2 + c;
            for (int j = 0; j < k; j++)
                d[2 * r + c] = fma(((f64 *)W[g * 4 + (j & 3)])[r + h * (j >> 2)],
                                   ((f64 *)W[col * 4 + (j & 3)])[8 + (j >> 2)], d[2 * r + c]);
        }
    wsync(~0u);
}
static inline void desc_row(f32 *o, u64 d, int mn, int trans, int line) {
    u32 base = (d & 0x3fff) << 4, lbo = (d >> 16 & 0x3fff) << 4, sbo = (d >> 32 & 0x3fff) << 4,
        mode = d >> 62,
        w = mode == 1   ? 128
            : mode == 2 ? 64
            : mode == 3 ? 32
                        : 16;
    if (!trans)
        for (int k = 0; k < 16; k += 8) {
            u32 a = base + (mn >> 3) * sbo + (mn & 7) * w + (mode ? k * 2 : (k >> 3) * lbo);
            a ^= (a >> 7 & (w / 16 - 1)) << 4;
            f16 *p = sm(a, 16, 0, line);
            for (int i = 0; i < 8; i++)
                o[k + i] = p[i];
        }
    else
        for (int k = 0; k < 16; k++) {
            u32 a = mode ? base + mn % (w / 2) * 2 + mn / (w / 2) * lbo + (k & 7) * w + (k >> 3) * sbo
                         : base + (mn & 7) * 2 + (mn >> 3) * sbo + (k & 7) * 16 + (k >> 3) * lbo;
            a ^= (a >> 7 & (w / 16 - 1)) << 4;
            o[k] = *(f16 *)sm(a, 2, 0, line);
        }
}
void wgmma(f32 *d, int n, u32 *areg, u64 da, u64 db, int sd, int sa, int sb, int ta, int tb, int line) {
    f32 A[2][16], B[16];
    if (areg) {
        for (int i = 0; i < 4; i++)
            slot[T->id][i] = areg[i];
        wsync(~0u);
        a_rows(A, 16);
    } else {
        wsync(~0u);
        for (int r = 0; r < 2; r++)
            desc_row(A[r], da, (T->id >> 5 & 3) * 16 + (T->lane >> 2) + 8 * r, ta, line);
    }
    if (sa * sb < 0)
        for (int j = 0; j < 16; j++)
            A[0][j] = -A[0][j], A[1][j] = -A[1][j];
    for (int q = 0; q < n / 8; q++)
        for (int c = 0; c < 2; c++) {
            desc_row(B, db, q * 8 + (T->lane & 3) * 2 + c, tb, line);
            for (int r = 0; r < 2; r++) {
                f32 *x = d + 4 * q + 2 * r + c;
                *x = dot(sd ? *x : 0, A[r], B, 16);
            }
        }
    wsync(~0u);
}
static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
#define ROP(N, F, fm, sq)                                                                                    \
    F N(int op, int mode, F x, F y, F z) {                                                                   \
        volatile F a = x, b = y, c = z, r;                                                                   \
        fesetround(modes[mode]);                                                                             \
        r = op == 0   ? a + b                                                                                \
            : op == 1 ? a - b                                                                                \
            : op == 2 ? a * b                                                                                \
            : op == 3 ? a / b                                                                                \
            : op == 4 ? fm(a, b, c)                                                                          \
            : op == 5 ? sq(a)                                                                                \
                      : 1 / a;                                                                               \
        fesetround(FE_TONEAREST);                                                                            \
        return r;                                                                                            \
    }
ROP(rop64, f64, fma, sqrt) ROP(rop32, f32, fmaf, sqrtf) f64 rcvt(long double x, int to, int mode) {
    volatile long double v = x;
    volatile f64 r;
    fesetround(modes[mode]);
    if (to == 64)
        r = (f64)v;
    else if (to == 32)
        r = (f32)v;
    else
        r = (f16)v;
    fesetround(FE_TONEAREST);
    return r;
}
u16 tobf(f64 x) {
    R r = {.f32 = x};
    if (x != x)
        return 0x7fff;
    if ((r.u32 & 0xffff) == 0x8000 && r.f32 != x)
        r.u32 += fabs(x) > fabsf(r.f32) ? 1 : -1;
    return (r.u32 + 0x7fff + (r.u32 >> 16 & 1)) >> 16;
}
f32 frombf(u16 x) {
    R r = {.u32 = (u32)x << 16};
    return r.f32;
}
s64 f2s(f64 x, int b) {
    f64 m = ldexp(1, b - 1);
    return x != x    ? (b == 64 ? 1ul << 63 : 0)
           : x >= m  ? (s64)((1ul << (b - 1)) - 1)
           : x <= -m ? (s64)(~0ul << (b - 1))
                     : (s64)x;
}
u64 f2u(f64 x, int b) {
    return x != x ? (b == 64 ? 1ul << 63 : 0) : x <= 0 ? 0 : x >= ldexp(1, b) ? ~0ul >> (64 - b) : (u64)x;
}
f32 ftz(f32 x) { return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x; }
f64 pmin(f64 a, f64 b) { return a != a ? b : b != b ? a : a == b ? (signbit(a) ? a : b) : a < b ? a : b; }
f64 pmax(f64 a, f64 b) { return a != a ? b : b != b ? a : a == b ? (signbit(a) ? b : a) : a > b ? a : b; }
u32 prmt(u32 a, u32 b, u32 c) {
    u64 x = a | (u64)b << 32;
    u32 r = 0;
    for (int i = 0; i < 4; i++) {
        int s = c >> 4 * i & 15;
        u8 v = x >> 8 * (s & 7);
        if (s & 8)
            v = v & 128 ? 255 : 0;
        r |= (u32)v << 8 * i;
    }
    return r;
}
u32 lop3(u32 a, u32 b, u32 c, u32 t) {
    u32 r = 0;
    for (int i = 0; i < 8; i++)
        if (t >> i & 1)
            r |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
    return r;
}
u64 bfe(u64 a, u32 p, u32 l, int bits, int sg) {
    p &= 255;
    l &= 255;
    if (!l)
        return 0;
    u32 top = p + l - 1 < bits - 1 ? p + l - 1 : bits - 1;
    u64 s = sg && a >> top & 1 ? ~0ul : 0;
    if (p >= bits)
        return s;
    u32 n = top - p + 1;
    u64 m = n >= 64 ? ~0ul : (1ul << n) - 1;
    return (a >> p & m) | (s & ~m);
}
u64 bfi(u64 a, u64 b, u32 p, u32 l, int bits) {
    p &= 255;
    l &= 255;
    if (p >= bits)
        return b;
    u64 m = (l >= 64 ? ~0ul : (1ul << l) - 1) << p;
    return (b & ~m) | (a << p & m);
}
u64 brev(u64 a, int bits) {
    u64 r = 0;
    for (int i = 0; i < bits; i++)
        r |= (a >> i & 1) << (bits - 1 - i);
    return r;
}
