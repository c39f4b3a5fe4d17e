"""What a column's name says of it, in English and in Traditional and Simplified Chinese.

Every pattern sees a name as `plain_words` gives it: in lower case, with one space between words,
and in Simplified characters.
"""

import re
import unicodedata

# The characters of the patterns, here and in the segmentation, that the two scripts write apart.
_TRADITIONAL = str.maketrans(
    "編號碼會員戶顧買賣訂單發據帳賬學證條郵遞區電話機聯絡繫傳動時間冊註額數價銷費營業潤產資債"
    "餘積點齡長寬體溫壓濕離總計幣稅貨庫類別響應運稱識貸獎盤開週這級狀態報紀錄記標約萬億預氣籌"
    "負滿對從爾經還較極沒說確適過願絕贊難約幾歲於兩個無愛評薦權樣歷職況訪問種購後績"
    "謂頗當選驗觸聽斷",
    "编号码会员户顾买卖订单发据帐账学证条邮递区电话机联络系传动时间册注额数价销费营业润产资债"
    "余积点龄长宽体温压湿离总计币税货库类别响应运称识贷奖盘开周这级状态报纪录记标约万亿预气筹"
    "负满对从尔经还较极没说确适过愿绝赞难约几岁于两个无爱评荐权样历职况访问种购后绩"
    "谓颇当选验触听断",
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_REMARK = re.compile(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]\s*$|(?<=[^\W\d])[ _]?[0-9]$")

_NUMBERED_THINGS = (
    "customer|cust|client|user|member|membership|account|acct|order|invoice|product|item|store"
    "|employee|emp|staff|patient|student|sample|record|transaction|txn|serial|row|room|card|policy"
    "|ticket|receipt|booking|contract|case|shop|respondent|subject|participant|household"
    "|vendor|supplier|passport|tracking|reference|ref|po"
)

CUSTOMER = re.compile(
    r"^(customer|cust|client|user|member|buyer|shopper|account|kunden?|cliente)"
    r"( ?(unique )?(id|key|no|nr|num|number|nummer|code|name|email))?$"
    r"|^id (customer|client|cliente)$|^(客户|顾客|用户|会员|买家) ?(id|编号|号|号码|卡号|代号)?$"
)
# Whole numbers under these names are identifiers, whatever the numbers.
IDENTIFIER = re.compile(
    r"^id\b|\b(id|uuid|guid|nr|(?<!of )code|zip|zipcode|postcode"
    r"|barcode|sku|ean|upc|isbn|imei|ssn)$"
    rf"|^({_NUMBERED_THINGS}|loan|claim) ?(id|key|no|nr|num|nbr|number|ref|reference)$"
    r"|^(|s n|index|idx|row|row ?names?|unnamed 0( [0-9])?|level 0|index level [0-9])$|[^a-z ]id$"
    r"|(?<![信符])号$|(?<![砝尺筹])码$|邮编$|索引$|^身[份分]证$"
)
# These also head counts and amounts ("Children No", "Invoice"), so the numbers must agree.
PERHAPS_IDENTIFIER = re.compile(
    rf"\b(no|num|nbr|number|key|ref|reference)$|nummer$|^({_NUMBERED_THINGS})$"
    r"|^((sales|purchase|work) order|bank account|loyalty|postal|pin|qq)$"
    r"|[卡单证]$|^(发票|收据|帐户|账户|员工|学生|病人)$"
    r"|^id(no|nr|num)$|^(p|h|hh|u|c|fam|pat|sub|subj|study|sch|firm)id$"
)
SOMETHING_NO = re.compile(r"\w no$")
PHONE = re.compile(
    r"(phone|\b(tel|telefon|mobile|mob|cell|fax|whats ?app|msisdn|contact)|电话|手机|传真)"
    r"( ?(no|nr|num|number|nummer|home|work|office))?$"
)
DATE = re.compile(
    r"(?<!\bto )\b(date|dt|datum|fecha|dob|birthday|born)\b|[a-z]{3}date$|\bbirth$|出生$"
    r"|\bsince$|ed (at|on)$|日期|生日|年月日|(出生|入会|注册|加入|开户|到期|交易|购买|消费)日$"
    r"|^(joined|created|registered|enrolled|opened|sign ?up|signed up|last (seen|login|visit))$"
    r"|^(hired|expiry|expires|expiration)$"
)
# These also head durations and totals, so the numbers must agree.
TIME = re.compile(
    r"time ?stamp|\b(time|datetime|ts)$|时间戳?$"
    r"|^(first|last|next) (sale|payment|purchase|order)$|^(首次|上次|最后|最近)(消费|购买|交易)$"
)
PERIOD = re.compile(r"\b(day|week|month|period)$|年月|月份")
# Names of things that are measured or counted. The shape of the numbers cannot overrule them.
QUANTITY = re.compile(
    r"amount|revenue|income|salary|balance|price|profit|population|volume"
    r"|\b(amt|sale|total|sum|value|spend|spent|spending|cost|fee|charge|paid|payment|pay|wage"
    r"|earning|bonus|rent|tax|debt|asset|liabilities|equity|capital|cap|budget|turnover|gross|net"
    r"|worth|wealth|saving|deposit|limit|premium|gdp|pop|count|qty|quantity|unit|score|point|rank"
    r"|rating|rate|ratio|age|weight|mass|height|length|width|depth|size|area|distance|mileage"
    r"|odometer|altitude|elevation|pressure|temperature|energy|power|speed|frequency|duration"
    r"|latency|intensity|view|visit|click|step|follower|download|vote|byte|second|minute|hour"
    r"|mean|avg|average|median|min|max|cumulative|usd|eur|gbp|hkd|twd|cny|rmb|jpy|km|mile|kg|kwh"
    r"|clv|ltv|mrr|arr|monetary|ytd|to date|impression|purchases|users"
    r"|ms|hz|easting|northing|betrag|umsatz)s?\b|^(no|number|num|n) [a-z]|^[xyz] ?[0-9]?$"
    r"|[额价量率费数值度税薪]\b|金额|数量|价格|费用|薪资"
    r"|收入|支出|成本|利润|资产|负债|工资|租金|存款|贷款|预算|奖金|票房|营收|业绩|销售$|[月年]收"
    r"|人口|面积|积分|里程|距离|年龄|体重|身高|气压|海拔|排名|名次|总计|合计|平均|\b[万亿千]?元\b"
)
_EARLIER_RESULT = re.compile(r"(cluster|(previous )?segment( name)?|segment clarity)( [0-9]+)?")


def folded(name: str) -> str:
    """A name without its letter case, extra spaces and full-width forms."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words_of(name: str) -> str:
    """A name as lower-case words with one space between them: `InvoiceNo.` is "invoice no"."""
    return folded(_WORD_BREAK.sub(" ", name))


def plain_words(name: str) -> str:
    """A name as the patterns see it: `會員 #` is "会员 no"."""
    spelled_out = re.sub(r"(?<=\w)\s*[#№]", " no ", name)
    return simplified(words_of(spelled_out))


def simplified(text: str) -> str:
    """Text with Simplified characters for the Traditional ones that patterns look for."""
    return text.translate(_TRADITIONAL)


def says(pattern: re.Pattern[str], name: str) -> bool:
    """Whether a column's name fits a pattern."""
    return bool(pattern.search(plain_words(name)))


def without_remark(name: str) -> str:
    """A name without a closing remark or digit, as in `Member ID (old)` and `Card No 2`."""
    return _REMARK.sub("", unicodedata.normalize("NFKC", name))


def names_an_identifier(name: str) -> bool:
    """Whether a column is called something like `ID`, `Invoice No` or `zip`."""
    return says(IDENTIFIER, without_remark(name))


def names_an_earlier_result(name: str) -> bool:
    """Whether a column is called like one that gpuclust adds to a table."""
    return bool(_EARLIER_RESULT.fullmatch(words_of(name)))
