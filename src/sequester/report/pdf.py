"""The report as PDF."""

from pathlib import Path

from sequester.errors import InputError, SequesterError
from sequester.files import write_atomically


def write_pdf(page: Path, target: Path) -> None:
    """Convert a report's page. Only what is inside the page is loaded: no address and no file."""
    if target.suffix.lower() != ".pdf" or target.is_dir():
        raise InputError(f"{target} is no name for a PDF; give a file that ends in .pdf.")
    try:
        text = page.read_text(encoding="utf-8")
    except (FileNotFoundError, UnicodeDecodeError):
        raise InputError(f"{page} is missing or damaged; run `dvc repro`.") from None
    document = pdf_of(text)
    try:
        write_atomically(target, document)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from None


def pdf_of(text: str) -> bytes:
    """Return a page as PDF, or say what must be installed for that."""
    try:
        from weasyprint import HTML
        from weasyprint.urls import URLFetcher
    except ImportError:
        raise SequesterError(
            "PDF needs WeasyPrint; install Sequester with its `pdf` extra, or print "
            "reports/report.html from a browser."
        ) from None
    except OSError as error:
        raise SequesterError(
            f"WeasyPrint cannot load its libraries ({error}). Install Pango, as in `apt install "
            "libpango-1.0-0 libpangoft2-1.0-0`, or print reports/report.html from a browser."
        ) from None
    return bytes(HTML(string=text, url_fetcher=URLFetcher(allowed_protocols={"data"})).write_pdf())
