"""The organs of the corpus, with their codes, tumor types and wording. The weights are invented, not incidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from data_samples.generator import histologies as h

RIGHT, LEFT, BILATERAL, UNPAIRED = "1", "2", "4", "0"
UNKNOWN_GRADE = "9"
# A grade scale's key for wording that fits grade 2 as well as grade 3.
BORDERLINE = "2-3"

_PAIRED = {RIGHT: 1.0, LEFT: 1.0}
_DIFFERENTIATION = {
    "1": "[well differentiated|well differentiated|grade 1]",
    "2": "[moderately differentiated|moderately differentiated|grade 2]",
    "3": "[poorly differentiated|poorly differentiated|grade 3]",
    BORDERLINE: "[moderately to poorly differentiated|grade 2 to 3]",
}
_NOTTINGHAM = {
    "1": "[Nottingham |histologic |]grade 1",
    "2": "[Nottingham |histologic |]grade 2",
    "3": "[Nottingham |histologic |]grade 3",
    BORDERLINE: "[provisional |]grade 2 to 3",
}
_GLEASON = {"1": "Gleason [score |]3+3=6", "2": "Gleason [score |][3+4|4+3]=7", "3": "Gleason [score |][4+4=8|4+5=9]"}
_NUCLEAR = {grade: f"[ISUP|nuclear] grade {grade}" for grade in "1234"}
_LOW_OR_HIGH = {"2": "low[ |-]grade", "4": "high[ |-]grade"}


@dataclass(frozen=True)
class Subsite:
    digit: str
    name: str = ""
    only_side: str | None = None


@dataclass(frozen=True, eq=False)
class Site:
    code: str
    organ: str
    subsites: Mapping[Subsite, float]
    histologies: Mapping[h.Histology, float]
    resection: str
    history: str
    background: str
    biopsy: str = "[core biopsy|needle biopsy|biopsy]"
    sides: Mapping[str, float] = field(default_factory=lambda: {UNPAIRED: 1})
    grades: Mapping[str, str] = field(default_factory=lambda: _DIFFERENTIATION)
    sexes: str = "FM"
    has_cytology: bool = True


_UNSPECIFIED = Subsite("9")

BREAST = Site(
    "C50",
    "breast",
    {
        Subsite("4", "upper outer quadrant"): 40,
        Subsite("2", "upper inner quadrant"): 15,
        Subsite("5", "lower outer quadrant"): 12,
        Subsite("3", "lower inner quadrant"): 9,
        Subsite("1", "[central|subareolar]"): 8,
        _UNSPECIFIED: 16,
    },
    {h.DUCTAL: 60, h.DUCTAL_IN_SITU: 16, h.LOBULAR: 14, h.DUCTAL_AND_LOBULAR: 6, h.MUCINOUS: 4},
    "[lumpectomy|partial mastectomy|total mastectomy|excision]",
    "[an abnormal mammogram|a palpable lump|new calcifications|nipple retraction]",
    "[fibrocystic change|sclerosing adenosis|apocrine metaplasia|a small fibroadenoma]",
    sides=_PAIRED,
    grades=_NOTTINGHAM,
    sexes="F",
)
LUNG = Site(
    "C34",
    "lung",
    {
        Subsite("1", "upper lobe"): 50,
        Subsite("3", "lower lobe"): 30,
        Subsite("2", "middle lobe", only_side=RIGHT): 7,
        _UNSPECIFIED: 13,
    },
    {h.ADENOCARCINOMA: 52, h.SQUAMOUS: 26, h.SMALL_CELL: 11, h.CARCINOMA: 8, h.MUCINOUS: 3},
    "[lobectomy|wedge resection|segmentectomy|excision]",
    "[a persistent cough|hemoptysis|a spiculated opacity|shortness of breath]",
    "[emphysema|anthracotic pigment|organizing pneumonia|respiratory bronchiolitis]",
    "[core biopsy|needle biopsy|transbronchial biopsy|biopsy]",
    sides=_PAIRED,
)
PROSTATE = Site(
    "C61",
    "prostate",
    {Subsite("9", "[apex|base|mid gland|peripheral zone]"): 1},
    {h.ADENOCARCINOMA: 98, h.MUCINOUS: 2},
    "[radical|robotic] prostatectomy",
    "[an elevated PSA|a rising PSA|an abnormal digital examination|urinary hesitancy]",
    "[benign hyperplasia|glandular atrophy|chronic prostatitis|corpora amylacea]",
    grades=_GLEASON,
    sexes="M",
    has_cytology=False,
)
COLON = Site(
    "C18",
    "colon",
    {
        Subsite("7", "sigmoid"): 35,
        Subsite("0", "cecum"): 20,
        Subsite("2", "ascending"): 20,
        Subsite("4", "transverse"): 11,
        Subsite("6", "descending"): 8,
        _UNSPECIFIED: 6,
    },
    {h.ADENOCARCINOMA: 80, h.MUCINOUS: 12, h.CARCINOMA: 5, h.SIGNET_RING: 3},
    "[colectomy|segmental resection]",
    "[iron deficiency anemia|blood in the stool|a change in bowel habit]",
    "[diverticulosis|a tubular adenoma|a hyperplastic polyp]",
    "[endoscopic |]biopsy",
    has_cytology=False,
)
BLADDER = Site(
    "C67",
    "bladder",
    {
        Subsite("2", "lateral wall"): 35,
        Subsite("4", "posterior wall"): 20,
        Subsite("0", "trigone"): 15,
        _UNSPECIFIED: 30,
    },
    {h.UROTHELIAL: 52, h.PAPILLARY_UROTHELIAL: 44, h.SQUAMOUS: 4},
    "[partial|radical] cystectomy",
    "[painless hematuria|an abnormal cystoscopy|dysuria]",
    "[chronic cystitis|von Brunn nests|cystitis cystica]",
    "[transurethral |]biopsy",
    grades=_LOW_OR_HIGH,
    has_cytology=False,
)
SKIN = Site(
    "C44",
    "skin",
    {
        Subsite("5", "[back|chest|flank]"): 35,
        Subsite("6", "[forearm|shoulder]"): 25,
        Subsite("7", "[thigh|calf]"): 25,
        Subsite("3", "[cheek|temple]"): 15,
    },
    {h.MELANOMA: 60, h.MELANOMA_IN_SITU: 40},
    "[wide |]excision",
    "[a changing mole|an irregular pigmented macule|a bleeding papule]",
    "[solar elastosis|a seborrheic keratosis|a dermal scar]",
    "[shave|punch] biopsy",
    sides=_PAIRED,
    has_cytology=False,
)
KIDNEY = Site(
    "C64",
    "kidney",
    {Subsite("9", "[upper pole|lower pole|interpolar]"): 1},
    {h.CLEAR_CELL: 68, h.PAPILLARY_RENAL: 22, h.CARCINOMA: 10},
    "[partial|radical] nephrectomy",
    "[flank pain|an enhancing cortical mass|hematuria]",
    "[arteriosclerosis|a simple cortical cyst|glomerulosclerosis]",
    sides=_PAIRED,
    grades=_NUCLEAR,
)
UTERUS = Site(
    "C54",
    "uterus",
    {Subsite("1", "endometrium"): 90, Subsite("3", "fundus"): 10},
    {h.ENDOMETRIOID: 75, h.SEROUS: 17, h.ADENOCARCINOMA: 8},
    "[total|laparoscopic] hysterectomy",
    "[postmenopausal bleeding|a thickened lining]",
    "[adenomyosis|a leiomyoma|atypical hyperplasia]",
    "[curettage|biopsy]",
    sexes="F",
    has_cytology=False,
)
PANCREAS = Site(
    "C25",
    "pancreas",
    {Subsite("0", "head"): 60, Subsite("1", "body"): 18, Subsite("2", "tail"): 22},
    {h.ADENOCARCINOMA: 82, h.CARCINOMA: 12, h.MUCINOUS: 6},
    "[partial pancreatectomy|resection]",
    "[jaundice|a dilated duct|epigastric pain]",
    "[chronic pancreatitis|acinar atrophy]",
)
LIVER = Site(
    "C22",
    "liver",
    {Subsite("0", "segment [2|4|6|7|8]"): 1},
    {h.HEPATOCELLULAR: 55, h.ADENOCARCINOMA: 33, h.CARCINOMA: 12},
    "[partial hepatectomy|wedge resection]",
    "[abnormal enzymes|abdominal fullness|an enhancing mass]",
    "[steatosis|portal inflammation|bridging fibrosis]",
)
THYROID = Site(
    "C73",
    "thyroid",
    {Subsite("9", "[isthmus|upper pole|lower pole]"): 1},
    {h.PAPILLARY_THYROID: 82, h.FOLLICULAR_THYROID: 18},
    "[total|partial] thyroidectomy",
    "[a neck swelling|a cold nodule|a goiter]",
    "[lymphocytic thyroiditis|nodular hyperplasia]",
)
OVARY = Site(
    "C56",
    "ovary",
    {_UNSPECIFIED: 1},
    {h.SEROUS: 58, h.ENDOMETRIOID: 14, h.ADENOCARCINOMA: 20, h.MUCINOUS: 8},
    "[salpingo-|]oophorectomy",
    "[bloating|a complex adnexal cyst|pelvic pain]",
    "[inclusion cysts|corpora albicantia|endometriosis]",
    sides={**_PAIRED, BILATERAL: 0.6},
    sexes="F",
)
STOMACH = Site(
    "C16",
    "stomach",
    {Subsite("3", "antrum"): 40, Subsite("0", "cardia"): 30, Subsite("2", "body"): 20, _UNSPECIFIED: 10},
    {h.ADENOCARCINOMA: 68, h.SIGNET_RING: 24, h.CARCINOMA: 8},
    "[partial|total] gastrectomy",
    "[early satiety|a nonhealing ulcer|dyspepsia]",
    "[chronic gastritis|intestinal metaplasia]",
    "[endoscopic |]biopsy",
    has_cytology=False,
)
BRAIN = Site(
    "C71",
    "brain",
    {Subsite("1", "frontal lobe"): 45, Subsite("2", "temporal lobe"): 35, Subsite("3", "parietal lobe"): 20},
    {h.GLIOBLASTOMA: 70, h.ASTROCYTOMA: 30},
    "[resection|craniotomy and resection]",
    "[a first seizure|headaches|confusion]",
    "[reactive gliosis|edema]",
    "[stereotactic |]biopsy",
    sides=_PAIRED,
    grades=_LOW_OR_HIGH,
    has_cytology=False,
)
LARYNX = Site(
    "C32",
    "larynx",
    {Subsite("0", "[glottis|vocal cord]"): 65, Subsite("1", "supraglottis"): 35},
    {h.SQUAMOUS: 1},
    "[partial|total] laryngectomy",
    "[hoarseness|pain on swallowing]",
    "[keratosis|squamous dysplasia]",
    "[endoscopic |]biopsy",
    has_cytology=False,
)
TESTIS = Site(
    "C62",
    "testis",
    {Subsite("1", "descended"): 1, _UNSPECIFIED: 1},
    {h.SEMINOMA: 1},
    "[radical |]orchiectomy",
    "[a painless swelling|scrotal heaviness]",
    "[tubular atrophy|microliths]",
    sides=_PAIRED,
    sexes="M",
    has_cytology=False,
)

SITE_WEIGHTS = {
    BREAST: 21,
    LUNG: 18,
    PROSTATE: 16,
    COLON: 9,
    BLADDER: 5,
    SKIN: 5,
    KIDNEY: 4,
    UTERUS: 4,
    LIVER: 4,
    PANCREAS: 3.5,
    THYROID: 3,
    OVARY: 2.5,
    STOMACH: 2.5,
    BRAIN: 1.2,
    LARYNX: 0.8,
    TESTIS: 0.5,
}
