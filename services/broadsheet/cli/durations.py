from datetime import timedelta


def parse_duration(option: str, text: str) -> timedelta:
    return timedelta(hours=float(text[:-1]))
