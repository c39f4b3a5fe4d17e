"""The orders here are model-labelled: each list runs from the lowest answer to the highest."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust.segmentation.reading.answers import written_point
from gpuclust.segmentation.roles.answer_order import in_order

SCALES = [
    "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree",
    "Disagree strongly|Disagree a little|Agree a little|Agree strongly",
    "Completely disagree|Mostly disagree|Slightly disagree|Slightly agree|Mostly agree",
    "Very dissatisfied|Somewhat dissatisfied|Neutral|Somewhat satisfied|Very satisfied",
    "Very Unsatisfied|Unsatisfied|Satisfied|Very Satisfied",
    "Not at all important|Slightly important|Moderately important|Extremely important",
    "Not important|Somewhat important|Important|Very important",
    "Not at all likely|Not so likely|Somewhat likely|Very likely|Extremely likely",
    "Extremely unlikely|Unlikely|Neutral|Likely|Extremely likely",
    "Not at all|A little|Moderately|Quite a bit|Extremely",
    "None at all|A little|A moderate amount|A lot|A great deal",
    "No, not at all rude|Yes, somewhat rude|Yes, very rude",
    "Very difficult|Difficult|Neither easy nor difficult|Easy|Very easy",
    "Much worse|Somewhat worse|About the same|Somewhat better|Much better",
    "Strongly oppose|Somewhat oppose|Somewhat support|Strongly support",
    "Dislike a great deal|Dislike somewhat|Neither like nor dislike|Like a great deal",
    "Very untrue of me|Untrue of me|Neutral|True of me|Very true of me",
    "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
    "Never|Rarely|Sometimes|Often|Always",
    "Never|Once in a while|About half the time|Most of the time|Always",
    "Very poor|Poor|Fair|Good|Very good|Excellent",
    "Far below average|Somewhat below average|Average|Somewhat above average|Far above average",
    "Not a priority|Low priority|Medium priority|High priority",
    "Never|Less than monthly|Monthly|Weekly|Daily or almost daily",
    "Under 30 minutes|30-60 minutes|1-2 hours|More than 2 hours",
    "Never|Yearly|Monthly|Weekly|Daily",
    "Less than once a month|Once a month|2-3 times a month|Once a week|Several times a week|Daily",
    "Never|Once a year|Every three months|Every other week|Once a week|More than once a week",
    "Less often|Every few weeks|1-2 days a week|About once a day|Several times a day",
    "Never|Once|Twice|Three times|More than three times",
    "Under 18|18-24|25-34|35 to 64|65+",
    "Less than $25,000|$25,000 - $49,999|$50,000 - $99,999|$100,000 or more",
    "<25k|25-50k|50k-100k|>100k",
    "Less than 6 months|6-12 months|1-2 years|3-5 years|More than 5 years",
    "0|1-2|3-5|6 or more",
    "1 - Strongly disagree|2|3|4|5 - Strongly agree",
    "0 (Not at all likely)|1|2|5|9|10 (Extremely likely)",
    "Hate it 1|2|3|4|Love it 5",
    "I hate it!-5|-4|-1|0|+1|+4|I love it!+5",
    "1 = Poor|2 = Fair|3 = Good|4 = Excellent",
    "1. Not for me|2|3. So-so|4|5. Just my thing",
    "5 - Strongly disagree|4 - Disagree|3 - Neutral|2 - Agree|1 - Strongly agree",
    "5 Very dissatisfied|4|3|2|1 Very satisfied",
    "Strongly disagree|2|3|4|Strongly agree",
    "Not at all likely|1|2|5|9|Extremely likely",
    "c) Never|b) Sometimes|a) Always",
    "E.很不满意|D.不太满意|C.一般|B.比较满意|A.非常满意",
    "毫不重要|不太重要|無所謂|頗重要|極重要",
    "★☆☆|★★☆|★★★",
    "1/10|2/10|9/10|10/10",
    "1 star|2 stars|3 stars|4 stars|5 stars",
    "非常不同意|不同意|普通|同意|非常同意",
    "很不滿意|不太滿意|一般|比較滿意|很滿意",
    "完全不重要|不重要|重要|非常重要",
    "從不|很少|有時|經常|總是",
    "从不|每年一次|每月一次|每周一次|每周几次|每天",
    "18歲以下|18-25歲|26-35歲|36歲以上",
    "Sehr unzufrieden|Eher unzufrieden|Teils/teils|Eher zufrieden|Sehr zufrieden",
    "Stimme überhaupt nicht zu|Stimme eher nicht zu|Stimme eher zu|Stimme voll und ganz zu",
    "Pas du tout d'accord|Plutôt pas d'accord|Plutôt d'accord|Tout à fait d'accord",
    "Totalmente en desacuerdo|En desacuerdo|Neutral|De acuerdo|Totalmente de acuerdo",
]
NO_SCALES = [
    "North|South|East|West",
    "Yes|No|No internet service",
    "1 - North|2 - South|3 - East",
    "Store 1|Store 2|Store 3",
    "1|2|3|Other",
    "Cash|2|3|Card",
    "A. North|B. South|C. East",
    "1/5|2/7|3/10",
    "Month-to-month|One year|Two year",
    "Single|Married|Divorced",
    "Very good value|Very good service|Good location",
    "Daily Mail|Weekly Times|Monthly Review",
    "10-200|20-300|30-400",
    "Agree|Disagree",
    "台北|台中|高雄",
]


@pytest.mark.parametrize("scale", SCALES)
def test_answers_are_put_in_order(scale):
    answers = scale.split("|")
    assert in_order(sorted(answers, key=lambda answer: answer[::-1])) == answers


@pytest.mark.parametrize("categories", NO_SCALES)
def test_categories_get_no_order(categories):
    assert in_order(categories.split("|")) is None


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_any_answers_give_one_order_or_none(data):
    known = st.sampled_from("|".join(SCALES + NO_SCALES).split("|"))
    answers = data.draw(st.lists(known | st.text(max_size=12), max_size=5, unique=True))
    order = in_order(answers)
    assert order is None or sorted(order) == sorted(answers)
    assert in_order(data.draw(st.permutations(answers))) == order


@pytest.mark.parametrize(
    ("answer", "point"),
    [("4", 4), ("-3", -3), ("Agree - 5", 5), ("Agree-5", 5), ("Hate it!-5", -5), ("18-29", None)],
)
def test_the_point_that_is_written_in_an_answer(answer, point):
    assert written_point(answer) == point
