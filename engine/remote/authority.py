"""Issues and revokes certificates."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from engine.model.base import Refusal
from engine.remote.keys import Keys, write_whole

NAME = "pse-console authority"
# Certificates end by being revoked: one that expired would stop a cluster unannounced.
LIFE = timedelta(days=100 * 365)
CLOCK_SKEW = timedelta(days=7)
PEM = serialization.Encoding.PEM


class Authority:
    """Made on first use."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        if not keys.authority.exists():
            keys.root.mkdir(0o700, exist_ok=True)
            self._key = ec.generate_private_key(ec.SECP256R1())
            write_whole(keys.authority_key, _private_pem(self._key))
            write_whole(keys.authority, self._certify(NAME, self._key))
        elif keys.authority_key.exists():
            key = serialization.load_pem_private_key(keys.authority_key.read_bytes(), None)
            assert isinstance(key, ec.EllipticCurvePrivateKey)
            self._key = key
        else:
            raise Refusal("this machine does not hold the authority's key; do that on the head")

    def issue(self, host: str) -> None:
        """A host has one valid certificate, so this revokes its last."""
        if self._keys.identity(host).exists():
            self.revoke(host)
        key = ec.generate_private_key(ec.SECP256R1())
        write_whole(self._keys.identity(host), _private_pem(key) + self._certify(host, key))

    def revoke(self, host: str) -> None:
        """The file stays, so that the host does not issue itself another."""
        identity = self._keys.identity(host)
        if not identity.exists():
            raise Refusal(f"no certificate was issued to {host}")
        certificate = x509.load_pem_x509_certificate(identity.read_bytes())
        self._keys.add_revoked([certificate.serial_number])

    def _certify(self, name: str, key: ec.EllipticCurvePrivateKey) -> bytes:
        now = datetime.now(UTC)
        return (
            x509.CertificateBuilder()
            .subject_name(_name(name))
            .issuer_name(_name(NAME))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number() >> 97)  # fits an integer on the wire
            .not_valid_before(now - CLOCK_SKEW)
            .not_valid_after(now + LIFE)
            .add_extension(x509.BasicConstraints(key is self._key, None), critical=True)
            .sign(self._key, hashes.SHA256())
            .public_bytes(PEM)
        )


def _name(name: str) -> x509.Name:
    # This attribute has room for a whole host name; the common name has 64 characters.
    return x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATIONAL_UNIT_NAME, name)])


def _private_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
