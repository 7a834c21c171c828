"""Scans and faxes, read by OCR where the optional extra is installed."""

import io
import os
import threading
from functools import cache
from importlib import resources
from importlib.util import find_spec
from typing import Any

from dac_core.errors import InputError
from dac_core.reports.files import parsing
from dac_core.reports.formats.extract import Extract, PlacedText, in_reading_order

HOW_TO_INSTALL = 'to read scans, install the OCR extra: in the folder of dac-explorer, pip install ".[ocr]"'
IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF87a", b"GIF89a")
LONGEST_SIDE = 2000  # in pixels; the library scales a larger image down to this

_LETTER_PAGE = 612 * 792
_SMALLEST_SCAN = 0.15  # of a page; a logo or a signature is smaller
_SURE = 0.7
_MOST_UNSURE = 0.1
_LINES_TRIED = 3
_MODELS = {"Det": "*_det_*.onnx", "Cls": "*_cls_*.onnx", "Rec": "*_rec_*.onnx"}
_ONE_AT_A_TIME = threading.Lock()


def could_be_a_scan(square_points: float, page: float = _LETTER_PAGE) -> bool:
    return square_points >= _SMALLEST_SCAN * page


@cache
def has_ocr() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def picture_text(data: bytes, what: str = "the image") -> Extract:
    """An image file, which has several pages if it is a fax."""
    if not has_ocr():
        return Extract.lacking(f"{what} may be a scan; {HOW_TO_INSTALL}")
    from PIL import Image, ImageOps, ImageSequence

    pages = []
    try:
        with parsing("an image"), Image.open(io.BytesIO(data)) as image:
            for number, frame in enumerate(ImageSequence.Iterator(image), start=1):
                # A fax at normal resolution has half as many lines as dots to the inch.
                across, down = (float(dots) or 1 for dots in frame.info.get("dpi", (1, 1)))
                page = frame.convert("RGB").resize((frame.width, round(frame.height * min(across / down, 2))))
                pages.append(scan_text(ImageOps.exif_transpose(page), f"page {number} of {what}"))
    except InputError as error:
        pages.append(Extract.lacking(str(error)))
    return Extract.join(pages, "\n\n")


def scan_text(image: Any, what: str) -> Extract:
    """One page, as a Pillow image. It may lie on its side or upside down."""
    with _ONE_AT_A_TIME:
        found = _engine()(image, use_det=True, use_cls=True)
        if getattr(found, "txts", None) and (degrees := _turn_to_upright(image, found.boxes)):
            found = _engine()(image.rotate(degrees, expand=True), use_det=True, use_cls=True)
    if not getattr(found, "txts", None):
        return Extract.lacking(f"OCR found no text on {what}")
    pieces = [
        PlacedText(box[:, 0].min(), box[:, 1].min(), box[:, 1].max(), text)
        for box, text in zip(found.boxes, found.txts, strict=True)
    ]
    unsure = sum(score < _SURE for score in found.scores) > _MOST_UNSURE * len(pieces)
    return Extract(in_reading_order(pieces), (f"OCR could not make out all of {what}",) * unsure, by_ocr=True)


def _turn_to_upright(image: Any, boxes: Any) -> int:
    """Degrees counterclockwise. The lines' shape tells which way they run, and reading a few tells which way is up."""
    starts, ends = boxes.min(axis=1), boxes.max(axis=1)
    widths, heights = (ends - starts).T
    is_sideways = heights.sum() > widths.sum()
    longest = (heights if is_sideways else widths).argsort()[-_LINES_TRIED:]
    lines = [image.crop((*starts[at], *ends[at])) for at in longest]

    def legibility(degrees: int) -> float:
        results = (_engine()(line.rotate(degrees, expand=True), use_det=False, use_cls=False) for line in lines)
        return sum(len(one.txts[0]) * float(one.scores[0]) ** 2 for one in results if getattr(one, "txts", None))

    return max((90, 270) if is_sideways else (0, 180), key=legibility)


@cache
def _engine() -> Any:
    # ONNX Runtime reports its use to Microsoft unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from rapidocr import RapidOCR

    onnxruntime.disable_telemetry_events()
    # Given its models by path, the library never tries to download one.
    with resources.as_file(resources.files("rapidocr") / "models") as folder:
        models = {f"{step}.model_path": str(max(folder.glob(pattern))) for step, pattern in _MODELS.items()}
    # By default, a line that it is unsure of is dropped in silence.
    return RapidOCR(params={**models, "Global.text_score": 0.0, "Global.log_level": "critical"})
