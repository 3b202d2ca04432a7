"""The closed classes of English words that extraction reads, in lower case."""

from spanwright.values.forms import words

ARTICLES = words("a an the")
PRONOUNS = words("i me you he him she her it we us they them his its their my our your this these")
POSSESSIVES = words("his her its their")
# The pronouns that a model's coreference is trusted with: it does not know who is speaking.
PERSONAL = {
    form: forms.split()[0]
    for forms in (
        "he him his himself", "she her hers herself", "it its itself",
        "they them their theirs themselves",
    )
    for form in forms.split()
}  # fmt: skip
# These may be "it" or "they", and never "he" or "she".
BODIES = words(
    "company firm corporation corp corp. inc inc. ltd ltd. co co. plc group bank business agency "
    "government administration ministry department committee commission council board court party "
    "union association organization organisation institute university school team club band family "
    "army police staff crew couple country nation state city"
)
RELATIVES = words("who whom which that whose where when whereby")
PREPOSITIONS = words(
    "about above across after against along among around as at before behind below beside between "
    "beyond by despite during except for from in inside into like near of off on onto outside over "
    "since through throughout to toward towards under unlike until upon via with within without"
)
BE = words("be is am are was were been being 's 're 'm ’s ’re ’m")

NOT = words("not n't n’t nt never cannot neither nor nowhere")
NO = words("no none nobody nothing noone neither nor")
NEGATIVES = NOT | NO
MODALS = {
    **{x: x for x in words("can could may might must shall should will would ought")},
    "ca": "can", "cannot": "can", "wo": "will", "sha": "shall", "'ll": "will", "’ll": "will",
    "'d": "would", "’d": "would",
}  # fmt: skip
MODAL_FORMS = frozenset(MODALS)
HEDGES = words(
    "allegedly apparently arguably almost conceivably hopefully likely maybe nearly ostensibly "
    "perhaps possibly potentially presumably probably purportedly reportedly reputedly seemingly "
    "supposedly unlikely"
)
CONDITIONALS = words("if unless whether provided providing assuming suppose supposing lest")
# A clause after one of these may never have come true.
UNREALISED = CONDITIONALS | words("without instead rather than before until till so for to")
ALTERNATIVES = words("or either and/or")
SOURCES = words("according per")
CONNECTIVES = words(
    "however moreover furthermore nevertheless nonetheless meanwhile thus therefore hence "
    "besides indeed instead so yet consequently additionally anyway accordingly"
)

# Under these, what holds of a narrow phrase need not hold of a wider one.
QUANTIFIERS = NO | words(
    "all any anybody anyone anything each every everybody everyone everything few fewer fewest "
    "little less least most only exactly half majority minority both % percent"
)
DOWNWARD = NEGATIVES | words(
    "hardly scarcely barely rarely seldom without only few except unless always "
    "fail fails failed refuse refuses refused deny denies denied lack lacks lacked lacking "
    "avoid avoids avoided prevent prevents prevented ban bans banned forbid forbids forbade "
    "forbidden prohibit prohibits prohibited stop stops stopped doubt doubts doubted decline "
    "declines declined unable impossible forget forgets forgot"
)
# What is wanted or sought need not exist.
SEEKING = words(
    "want wants wanted need needs needed seek seeks seeking sought look looks looking looked "
    "require requires required imagine imagines imagined"
)
# An event that is the object of one of these need not have happened: "blocked the sale".
UNDOING = DOWNWARD | SEEKING
UNDOING |= words(
    "cancel cancels canceled cancelled postpone postpones postponed delay delays delayed block "
    "blocks blocked reject rejects rejected abandon abandons abandoned oppose opposes opposed "
    "consider considers considering considered propose proposes proposed plan plans planning "
    "planned expect expects expected demand demands demanded threaten threatens threatened urge "
    "urges urged accuse accuses accused suspect suspects suspected charged risk risks talks"
)
# A former senator is no senator, and the first man on the moon is not the first man.
PRIVATIVES = words(
    "former ex fake false alleged supposed purported putative apparent possible potential "
    "probable likely future prospective would called artificial counterfeit imaginary fictional "
    "fictitious mock pseudo virtual suspected presumed proposed planned expected intended "
    "aspiring failed retired onetime erstwhile past previous non quasi forged toy"
)
# With these, the modifier may be the point: "had a bad day", "treated like a human being".
LIGHT = words("have has had having take takes took taken make makes made with like as")
RANKS = words("first second third last next only sole same other main")
# What is said of a group, and not of each member
COLLECTIVES = words(
    "between among amongst together jointly respectively combined collectively other another "
    "meet meets met marry marries married merge merges merged collide collides collided differ "
    "differs differed agree agrees agreed disagree disagrees disagreed share shares shared "
    "combine combines mix mixes mixed compare compares compared connect connects connected link "
    "links linked separate separates separated unite unites united divide divides divided split "
    "consist consists consisted consisting composed comprise comprises comprised form forms formed "
    "total totals totaled totalled divorce divorced similar different alike equal identical "
    "friends partners couple pair siblings brothers sisters twins rivals team combination mixture"
)

SAYING = words(
    "say says said tell tells told add adds added note notes noted write writes wrote claim claims "
    "claimed report reports reported explain explains explained argue argues argued think thinks "
    "thought believe believes believed recall recalls recalled insist insists insisted warn warns "
    "warned ask asks asked reply replies replied predict predicts predicted estimate estimates "
    "estimated suggest suggests suggested contend contends contended admit admits admitted deny "
    "denies denied state states stated declare declares declared allege alleges alleged observe "
    "observes observed conclude concludes concluded fear fears feared hope hopes hoped guess seems"
)
# Nouns whose "that" clause gives their content
CLAIMS = words(
    "claim claims report reports rumor rumors rumour rumours idea belief notion suggestion "
    "suggestions allegation allegations accusation accusations theory speculation possibility "
    "hope hopes fear fears assertion assumption argument view myth impression chance"
)
TIMES = words(
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow tonight "
    "morning afternoon evening night day days week weeks month months year years decade decades "
    "century centuries hour hours minute minutes spring summer autumn winter quarter weekend "
    "ago later earlier then now noon midnight pm p.m. a.m. era period"
)
HONORIFICS = words("mr mr. mrs mrs. ms ms. miss messrs messrs. sir dr dr. st st. mt mt.")
# Before a participle, these leave its subject that of the main clause.
SAME_SUBJECT = words("after before while whilst when by upon although though since despite once")
