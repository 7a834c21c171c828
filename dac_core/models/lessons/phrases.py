"""What pathology reports say around a diagnosis. ``[this|that]`` is a choice, and ``{name}`` is filled in.

A model reads no punctuation, no case, and only a few words at a time, so the order of phrases hardly matters.
"""

import re
from functools import cache

_INNERMOST_CHOICE = re.compile(r"\[([^\[\]]*)\]")


@cache
def wordings(template: str) -> tuple[str, ...]:
    """Every text that a template stands for. One that it offers twice is listed twice."""
    choice = _INNERMOST_CHOICE.search(template)
    if not choice:
        return (template,)
    before, after = template[: choice.start()], template[choice.end() :]
    return tuple(text for option in choice[1].split("|") for text in wordings(before + option + after))


HEADING = (
    "[||||diagnosis|final diagnosis|final pathologic diagnosis|interpretation|impression|specimen|A|1|part A|B|2|C]"
)
PROCEDURE = (
    "[|||biopsy|biopsy|biopsy|biopsies|bx|core biopsy|needle biopsy|needle core biopsy|ultrasound guided core biopsy"
    "|CT guided biopsy|excision|excisional biopsy|incisional biopsy|resection|partial resection|fine needle aspiration"
    "|FNA|endoscopic biopsy|wide local excision|radical resection|outside slides|frozen section]"
)
LESION = "[|||||mass|mass|lesion|tumor|nodule|tissue]"
STATEMENTS = (
    *["{place} {procedure} {diagnosis}"] * 10,
    "{procedure} [of|of the|from the] {place} [|shows|showing|with|reveals|demonstrates] {diagnosis}",
    "{diagnosis} [of|of the|in the|involving the|arising in the] {place}",
    "{place} {procedure} [positive for|consistent with|involved by|fragments of|focus of|features of|compatible with"
    "|positive for malignant cells|malignant|diagnostic of|residual|recurrent|most consistent with] {diagnosis}",
    "[specimen|tumor site|site|source] {place} [procedure|] {procedure} [histologic type|tumor type|diagnosis] "
    "{diagnosis}",
)
SPREAD = (
    "{host} {procedure} [metastatic|metastatic|involved by metastatic|positive for metastatic] {diagnosis} "
    "[consistent with|compatible with|favor|consistent with known|most likely|from|consistent with metastasis from] "
    "{origin} [primary|origin|primary|]",
    "{host} {procedure} metastatic {diagnosis} [of|from the|from] {origin} [origin|primary|]",
    "{host} {procedure} metastatic {origin} {diagnosis}",
)
HOSTS = (
    "[liver|liver|lung|lymph node|lymph node|brain|bone|omentum|pleural fluid|peritoneum|adrenal gland|skin|soft tissue"
    "|vertebra|ovary|axillary lymph node|neck lymph node]"
)
GRADE = (
    "[well differentiated|moderately differentiated|poorly differentiated|moderately to poorly differentiated"
    "|well to moderately differentiated|high grade|low grade|intermediate grade|grade 1|grade 2|grade 3|grade II|G2|G3]"
)
INVASIVE = "[invasive|invasive|infiltrating|primary|focally invasive|superficially invasive|malignant]"
TYPE = "[type|type|variant|subtype||pattern]"
NOT_INVASIVE = (
    "[no|no evidence of|negative for|no definite|without] [invasion|invasive carcinoma|stromal invasion|microinvasion"
    "|invasive component|invasive tumor|lamina propria invasion] [|identified|is seen]",
    "[invasion|invasive carcinoma] [is not identified|not seen|absent]",
    "[pTis|pTa|noninvasive|non-invasive|noninvasive|non-invasive]",
)
INVADING = (
    "[invasive|invading|invades|with invasion|microinvasion|infiltrating|invasive carcinoma|invasive component] "
    "[||into the|of the] [|lamina propria|stroma|muscle|submucosa|subepithelial connective tissue]"
)
REFINEMENT = "{vague} [|favor|consistent with|most consistent with|compatible with|with features of] {diagnosis}"
WITH_IN_SITU = (
    "[|||with|with associated|and|arising in|background of|adjacent|focal|extensive|no|margins negative for] {in_situ} "
    "[|||present|is also present|component|not identified|high grade]"
)
IN_SITU = (
    "[carcinoma in situ|in situ carcinoma|in situ component|in situ|high grade dysplasia|intraepithelial neoplasia]"
)
IN_PASSING = "[||metastatic|invasive|positive for|involved by|free of|the|consistent with|diagnosis] {vague}"
HISTORY = (
    "[history of|history of|clinical history|prior|previous|status post treatment for|h/o"
    "|family history of|known] {other}",
    "[rule out|r/o|evaluate for|clinical concern for|question of] {other}",
)
DENIAL = (
    "[no|no evidence of|negative for|no features of|not diagnostic of|argues against|rather than|excludes] {other}",
    "{other} [is not identified|not seen|is excluded|not identified|absent]",
)
BESIDE = (
    "[|right|left] {organ} [|biopsy|excision|margin] [negative for tumor|negative for carcinoma|no tumor seen|benign"
    "|unremarkable|free of tumor|not involved|negative for malignancy|no significant pathologic change|uninvolved]",
    "[no invasion of|does not involve the|tumor extends to the|invades the|attached|portion of|adjacent to the"
    "|sections of|with|received with|involving the|distance to the] {organ}",
    "{organ} [measures|measuring|is inked|is submitted|invasion not identified|involvement absent|shows|weighs]",
)
REMARKS = (
    "[see comment|see note|see synoptic report|see microscopic description|see below|see addendum]",
    "[margins|resection margins|surgical margins|all margins|deep margin] "
    "[are negative|free of tumor|uninvolved|positive]",
    "[lymphovascular|angiolymphatic|perineural|vascular|lymph-vascular|venous] "
    "invasion [not identified|present|absent]",
    "[tumor size|measuring|greatest dimension|at least|largest focus] [0.4|0.8|1.2|2.5|3|4.5|6|11] [cm|mm]",
    "[immunostains|immunohistochemical stains|special stains|biomarkers|molecular studies] "
    "[support the diagnosis|are pending|were performed|will be reported in an addendum]",
    "[with|with focal|with extensive|no|background of] [necrosis|ulceration|chronic inflammation|fibrosis|hemorrhage]",
    "[the tumor cells are|cells are|stains] [positive|negative] for [CK7|CK20|cytokeratin|vimentin|p53|p63|CD34|EMA]",
    "[reviewed with|discussed with|results called to|concurs] [Dr|a second pathologist|the clinician]",
    "[involving|in|present in] [1|2|3] of [3|4|6] [cores|fragments|blocks]",
)
BOILERPLATE = (
    *REMARKS,
    "surgical pathology report [patient name|accession number|date of birth|medical record number|page 1 of 3]",
    "[gross|microscopic|macroscopic] [description|examination]",
    "[clinical|preoperative|postoperative|intraoperative|frozen section] [diagnosis|history|information|consultation]",
    "[received|the specimen is received] [fresh|in formalin] [labeled with the patient's name|in a container labeled]",
    "[consists of|is|are] [a|multiple|two] [tan|pink|gray white|yellow|red brown] [soft tissue|fragments|fatty tissue]",
    "[the cut surface|sectioning|the mass|the lesion] [is|reveals a|shows a] "
    "[firm|solid|cystic|papillary|nodular|mucoid"
    "|fleshy|friable|lobulated|granular|smooth|well circumscribed|ill defined] [|mass|tumor|area]",
    "[representative sections are|the specimen is entirely|the remainder is] submitted [in cassettes|as follows|for]",
    "[A1|A2|B1|C1|1A|2B|block 3] [tumor|margin|normal tissue|tumor with capsule|one lymph node bisected]",
    "[|right|left|regional] lymph [node|nodes] [|excision|dissection|biopsy] [negative for metastatic carcinoma"
    "|no tumor seen|negative for malignancy|benign|with no evidence of metastasis|reactive|0/3|0/12]",
    "[one|two|three|1|2|5] of [three|ten|12|18] lymph nodes [positive for|with|involved by] "
    "[metastatic tumor|metastasis]",
    "number of [lymph nodes|nodes] [examined|involved]",
    "[pathologic staging|pTNM|AJCC stage|primary tumor|TNM classification] [pT1|pT2|pT3|pT2a|pT1b|T4] "
    "[pN0|pNX|pN1] [|MX]",
    "[distant metastasis|regional lymph nodes|treatment effect|tumor focality] "
    "[cannot be assessed|not applicable|unknown]",
    "[histologic|nuclear|tumor] [type|grade|site|configuration|extension|laterality] [|not specified|other]",
    "[electronically signed|I have personally reviewed the slides|attending pathologist|this report has been approved]",
    "[this test was developed|performance characteristics were determined] by the [laboratory|department of pathology]",
    "[the tumor|the neoplasm|it] [is composed of|shows|has] [large|small|round|spindle|clear|giant|atypical|pleomorphic"
    "|epithelioid|polygonal|mixed] [cells|nuclei|cell nests]",
    "[tumor|cancer|malignancy|malignant neoplasm|neoplasm] [is present|is identified|bank|summary|protocol|checklist]",
    "[soft tissue|fibroadipose tissue|adipose tissue|skeletal muscle|skin|bone|blood vessel|nerve|blood clot|mucosa] "
    "[|excision|margin] [|no tumor seen|benign|is unremarkable]",
    "[anterior|posterior|superior|inferior|medial|lateral|proximal|distal|upper|lower] [margin|aspect|portion|surface]",
    "[year old|male|female|man|woman] [with|presenting with] [a mass|pain|weight loss|abnormal imaging]",
    "[|no] [sarcomatoid|rhabdoid|squamous|mucinous|neuroendocrine|papillary|micropapillary|clear cell|signet ring"
    "|solid|cribriform|acinar|tubular|follicular|oncocytic] [features|differentiation|component|areas] "
    "[not identified|absent|focal]",
    "[no|without|negative for] [|vascular|capsular|lymphatic|definite] invasion [|identified|is seen]",
    "[acute|chronic|mild|focal] [inflammation|congestion|hyperplasia|atypia|calcification|necrosis]",
)
BENIGN = (
    "{benign}",
    "{benign} [negative for|no evidence of|no] [malignancy|carcinoma|tumor|dysplasia|atypia]",
    "{benign} [negative for|no evidence of|no] {other}",
    "[negative for|no evidence of|no residual|no] {other}",
)
