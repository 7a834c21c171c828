"""The tumor types of the corpus, and how a pathologist words each. All texts are `Dice.phrase` templates."""

from dataclasses import dataclass
from typing import Literal

_MAMMARY_MIX = "invasive [mammary |]carcinoma with [ductal and lobular|mixed] features"
_RECEPTORS = "ER is [positive|positive|negative], PR is [positive|negative] and HER2 is [negative|equivocal|positive]"
_RENAL_MIX = "renal cell carcinoma with clear cell and papillary features"
_MULLERIAN_MIX = "carcinoma with serous and endometrioid features"
_THYROID_MIX = "carcinoma with follicular architecture and some papillary features"
_GLIAL_MIX = "infiltrating glioma, not further classified"
_KERATINS = "The tumor cells [express|are positive for|stain for] [pancytokeratin|keratin AE1/AE3|CAM5.2|EMA]"


@dataclass(frozen=True)
class Histology:
    code: str
    name: str
    microscopy: str
    stains: str = _KERATINS
    # What is written when the type is in doubt. Types that look alike share it.
    mixed_name: str = "carcinoma with [glandular and squamous|mixed|overlapping] features"
    # Only invasive carcinomas spread in this corpus.
    family: Literal["adenocarcinoma", "carcinoma", "other"] = "carcinoma"
    behavior: str = "3"
    graded: bool = True


ADENOCARCINOMA = Histology(
    "8140",
    "[adenocarcinoma|adenocarcinoma|invasive adenocarcinoma]",
    "[irregular|crowded|angulated|fused] glands [lined by atypical cells|with prominent nucleoli|infiltrating stroma]",
    family="adenocarcinoma",
)
CARCINOMA = Histology(
    "8010",
    "[carcinoma|invasive carcinoma]",
    "[nests|cords] of [malignant|atypical] cells",
)
MUCINOUS = Histology(
    "8480",
    "[mucinous|invasive mucinous|colloid] adenocarcinoma",
    "[strips|clusters] of atypical epithelium [floating in|surrounded by] pools of mucin",
    "A mucicarmine stain [is positive|highlights extracellular mucin]",
    family="adenocarcinoma",
)
SIGNET_RING = Histology(
    "8490",
    "[signet ring cell carcinoma|adenocarcinoma, signet ring cell type]",
    "poorly cohesive cells whose nuclei are pushed aside by mucin",
    family="adenocarcinoma",
)
SQUAMOUS = Histology(
    "8070",
    "[invasive |]squamous cell carcinoma",
    "[nests|islands] of polygonal cells with [intercellular bridges|dense eosinophilic cytoplasm]",
    "The tumor cells [express|are positive for] [p40|p63|p40 and CK5/6]",
)
SMALL_CELL = Histology(
    "8041",
    "small cell [neuroendocrine |]carcinoma",
    "small blue cells with [nuclear molding|crush artifact|finely granular chromatin]",
    "[Synaptophysin|Chromogranin|INSM1] is positive, and Ki-67 labels [70|80|90]% of nuclei",
    graded=False,
)
DUCTAL = Histology(
    "8500",
    "[invasive ductal carcinoma|infiltrating ductal carcinoma|invasive carcinoma of no special type (ductal)]",
    "[cords|nests|tubules] of atypical ductal cells in a [desmoplastic|fibrotic] stroma",
    _RECEPTORS,
    _MAMMARY_MIX,
    "adenocarcinoma",
)
DUCTAL_IN_SITU = Histology(
    "8500",
    "[ductal carcinoma in situ|ductal carcinoma in situ (DCIS)|intraductal carcinoma, noninvasive]",
    "ducts filled by a [cribriform|solid|comedo] proliferation, without invasion",
    "[p63|Calponin] shows an intact myoepithelial layer",
    "ductal carcinoma, at least in situ",
    "other",
    behavior="2",
)
LOBULAR = Histology(
    "8520",
    "[invasive|infiltrating] lobular carcinoma[|, classic type]",
    "[discohesive|small uniform] cells in [single files|a targetoid pattern]",
    f"E-cadherin is lost. {_RECEPTORS}",
    _MAMMARY_MIX,
    "adenocarcinoma",
)
DUCTAL_AND_LOBULAR = Histology(
    "8522",
    "[mixed|invasive] ductal and lobular carcinoma",
    "tubules in some areas and single files in others",
    _RECEPTORS,
    _MAMMARY_MIX,
    "adenocarcinoma",
)
UROTHELIAL = Histology(
    "8120",
    "invasive [urothelial|urothelial|transitional cell] carcinoma",
    "irregular nests of urothelium invading the [lamina propria|muscularis propria]",
    "The tumor cells [express|are positive for] [GATA3|uroplakin II]",
    "urothelial carcinoma, invasion cannot be assessed",
)
PAPILLARY_UROTHELIAL = Histology(
    "8130",
    "[noninvasive|non-invasive] papillary urothelial carcinoma",
    "fibrovascular cores covered by [thickened|disordered] urothelium, without invasion",
    "CK20 stains the full thickness of the urothelium",
    "urothelial carcinoma, invasion cannot be assessed",
    "other",
    behavior="2",
)
MELANOMA = Histology(
    "8720",
    "[invasive|malignant] melanoma, Breslow [depth|thickness] [0.4|0.8|1.2|2.1|3.5] mm",
    "atypical melanocytes extending into the [papillary|reticular] dermis",
    "The lesion is positive for [SOX10|Melan-A|PRAME]",
    "melanoma, at least in situ",
    "other",
    graded=False,
)
MELANOMA_IN_SITU = Histology(
    "8720",
    "[malignant |]melanoma in situ",
    "[confluent|pagetoid] atypical melanocytes confined to the epidermis",
    "The lesion is positive for [SOX10|Melan-A|PRAME]",
    "melanoma, at least in situ",
    "other",
    behavior="2",
    graded=False,
)
CLEAR_CELL = Histology(
    "8310",
    "[clear cell renal cell carcinoma|renal cell carcinoma, clear cell type]",
    "nests of cells with clear cytoplasm among delicate vessels",
    "[CAIX|CD10] stains the cell membranes",
    _RENAL_MIX,
)
PAPILLARY_RENAL = Histology(
    "8260",
    "[papillary renal cell carcinoma|renal cell carcinoma, papillary type]",
    "papillae with foamy macrophages in their cores",
    "[AMACR|CK7] is diffusely positive",
    _RENAL_MIX,
)
ENDOMETRIOID = Histology(
    "8380",
    "endometrioid [adenocarcinoma|carcinoma]",
    "back-to-back glands of stratified columnar cells",
    "Mismatch repair proteins are [retained|intact], and p53 is wild type",
    _MULLERIAN_MIX,
    "adenocarcinoma",
)
SEROUS = Histology(
    "8441",
    "serous [adenocarcinoma|carcinoma]",
    "slit-like spaces lined by [pleomorphic|hobnail] cells[| and psammoma bodies]",
    "[PAX8|p16] is positive, and p53 is aberrant",
    _MULLERIAN_MIX,
    "adenocarcinoma",
)
PAPILLARY_THYROID = Histology(
    "8260",
    "papillary [thyroid |]carcinoma[|, classic type]",
    "crowded pale nuclei with [grooves|pseudoinclusions]",
    "[Thyroglobulin|BRAF V600E] is positive",
    _THYROID_MIX,
    graded=False,
)
FOLLICULAR_THYROID = Histology(
    "8330",
    "follicular [thyroid |]carcinoma",
    "microfollicles that breach a thick capsule",
    "Thyroglobulin is positive",
    _THYROID_MIX,
    graded=False,
)
HEPATOCELLULAR = Histology(
    "8170",
    "hepatocellular carcinoma",
    "thick plates of atypical hepatocytes with unpaired arteries",
    "[Arginase-1|Glypican-3] is positive, and reticulin is lost",
)
GLIOBLASTOMA = Histology(
    "9440",
    "glioblastoma[|, IDH-wildtype]",
    "atypical glial cells with [palisading necrosis|microvascular proliferation]",
    "GFAP is positive, and IDH1 R132H is negative",
    _GLIAL_MIX,
    "other",
    graded=False,
)
ASTROCYTOMA = Histology(
    "9400",
    "[diffuse |]astrocytoma[|, IDH-mutant]",
    "atypical glial cells in a fibrillary background",
    "GFAP and IDH1 R132H are positive",
    _GLIAL_MIX,
    "other",
)
SEMINOMA = Histology(
    "9061",
    "[classic |pure |]seminoma",
    "sheets of pale cells divided by septa with lymphocytes",
    "[OCT4|CD117] is positive",
    "germ cell tumor, favor seminoma",
    "other",
    graded=False,
)
