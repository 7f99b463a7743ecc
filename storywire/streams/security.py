"""One set of security settings, in the terms of each of the two Kafka clients."""

import ssl
from pathlib import Path
from typing import Any

from storywire.errors import StorywireError
from storywire.settings import Settings


def _protocol(settings: Settings) -> str:
    """A password travels in the clear only if `tls` is false in so many words."""
    if bool(settings.sasl_username) != bool(settings.sasl_password):
        raise StorywireError("Set both sasl_username and sasl_password, or neither.")
    if bool(settings.tls_certificate) != bool(settings.tls_key):
        raise StorywireError("Set both tls_certificate and tls_key, or neither.")
    implied = bool(settings.tls_ca or settings.tls_certificate or settings.sasl_username)
    encrypted = implied if settings.tls is None else settings.tls
    return ("SASL_" if settings.sasl_username else "") + ("SSL" if encrypted else "PLAINTEXT")


def _file(settings: Settings, name: str) -> str:
    given: str = getattr(settings, name)
    if given and not Path(given).expanduser().is_file():
        # Not quoted: someone may have given the key itself.
        raise StorywireError(f"The setting {name} must be the path of a PEM file, but names none.")
    return given and str(Path(given).expanduser())


def for_librdkafka(settings: Settings) -> dict[str, str]:
    options = {"security.protocol": _protocol(settings)}
    if options["security.protocol"].endswith("SSL"):
        # The trust that Python has, since librdkafka's wheels look elsewhere.
        usual = ssl.get_default_verify_paths()
        options |= {
            "ssl.ca.location": _file(settings, "tls_ca") or usual.cafile or usual.capath or "probe",
            "ssl.certificate.location": _file(settings, "tls_certificate"),
            "ssl.key.location": _file(settings, "tls_key"),
            "ssl.key.password": settings.tls_key_password,
        }
    if settings.sasl_username:
        options |= {
            "sasl.mechanism": settings.sasl_mechanism,
            "sasl.username": settings.sasl_username,
            "sasl.password": settings.sasl_password,
        }
    return {name: value for name, value in options.items() if value}


def for_aiokafka(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": _protocol(settings)}
    if options["security_protocol"].endswith("SSL"):
        context = ssl.create_default_context(cafile=_file(settings, "tls_ca") or None)
        if settings.tls_certificate:
            files = _file(settings, "tls_certificate"), _file(settings, "tls_key")
            context.load_cert_chain(*files, settings.tls_key_password)
        options["ssl_context"] = context
    if settings.sasl_username:
        options |= {
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.sasl_username,
            "sasl_plain_password": settings.sasl_password,
        }
    return options
