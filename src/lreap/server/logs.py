"""The server's log. A new worker imports this before it can answer its parent, so it is light."""

import logging

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "filters": {"faults": {"()": f"{__name__}._Faults"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "loggers": {
        "lreap": {"handlers": ["stderr"], "level": "INFO"},
        # Notes on one request's input are for its sender, and would let anyone fill the log.
        "lreap.recommender": {"level": "ERROR"},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING"},
        "uvicorn.error": {"level": "INFO", "filters": ["faults"]},
    },
}


class _Faults(logging.Filter):
    """Passes uvicorn's warnings, and a worker's death, which it reports as a mere note."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.getMessage().endswith("] died"):
            record.msg = f"{record.msg}. If it was killed, memory may be short. Starting another."
            record.levelno = logging.ERROR
            record.levelname = "ERROR"
        return record.levelno >= logging.WARNING
