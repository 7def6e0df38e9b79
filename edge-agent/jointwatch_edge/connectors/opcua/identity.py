"""The agent's own certificate. A server must be told to trust it, so it is made once and never replaced."""

import hashlib
import logging
import secrets
import socket
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from jointwatch.disk import write_whole
from jointwatch.errors import InputError

logger = logging.getLogger(__name__)

_YEAR = timedelta(days=365)
_making = threading.Lock()


class Identity(NamedTuple):
    path: Path
    certificate: x509.Certificate
    key: rsa.RSAPrivateKey

    @classmethod
    def load(cls, path: Path, key_path: Path) -> Identity:
        """Each file may be PEM or DER."""
        certificate, key = path.read_bytes(), key_path.read_bytes()
        load = x509.load_pem_x509_certificate if b"-----BEGIN" in certificate else x509.load_der_x509_certificate
        load_key = serialization.load_pem_private_key if b"-----BEGIN" in key else serialization.load_der_private_key
        try:
            loaded, loaded_key = load(certificate), load_key(key, None)
        except ValueError, TypeError:
            raise InputError(f"{path} and {key_path} are no certificate and key without a password") from None
        if not isinstance(loaded_key, rsa.RSAPrivateKey) or loaded_key.public_key() != loaded.public_key():
            raise InputError(f"{key_path} is not the RSA key of {path}")
        return cls(path, loaded, loaded_key)

    @property
    def der(self) -> bytes:
        return self.certificate.public_bytes(Encoding.DER)

    @property
    def application_uri(self) -> str:
        for extension in self.certificate.extensions:
            if isinstance(names := extension.value, x509.SubjectAlternativeName):
                for uri in names.get_values_for_type(x509.UniformResourceIdentifier):
                    return uri
        raise InputError(f"{self.path} has no URI among its alternative names, which OPC UA demands")

    def __str__(self) -> str:
        return f"{self.path} (SHA-256 {fingerprint(self.der)})"


def fingerprint(der: bytes) -> str:
    return hashlib.sha256(der).hexdigest()


def own_identity(folder: Path) -> Identity:
    """It blocks, so call it in a thread."""
    path, key_path = folder / "agent.der", folder / "agent.key"
    with _making:
        if path.exists():
            return Identity.load(path, key_path)
        key = rsa.generate_private_key(public_exponent=65_537, key_size=2_048)
        identity = Identity(path, _self_signed(key), key)
        private = key.private_bytes(Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        write_whole(key_path, private, 0o600)
        write_whole(path, identity.der)
    logger.info("made this agent's OPC UA certificate: %s", identity)
    return identity


def _self_signed(key: rsa.RSAPrivateKey) -> x509.Certificate:
    host = socket.gethostname().encode("ascii", "ignore").decode() or "localhost"
    name = x509.Name(
        [
            x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Jointwatch at {host}"[:64]),
            x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Jointwatch"),
        ]
    )
    uri = x509.UniformResourceIdentifier(f"urn:jointwatch:edge:{secrets.token_hex(8)}")
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=True,
        data_encipherment=True,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    purposes = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    # Dated back, since a controller's clock is seldom right.
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - _YEAR, now + 20 * _YEAR
        )
        .add_extension(x509.SubjectAlternativeName([uri, x509.DNSName(host)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
