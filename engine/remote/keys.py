"""`state/keys`: the cluster's own certificate authority, and the hosts' certificates."""

from __future__ import annotations

import os
import ssl
from collections.abc import Iterable
from pathlib import Path

from engine.model.base import Refusal
from engine.model.folder import Folder


def write_whole(path: Path, content: bytes, mode: int = 0o600) -> None:
    """A reader sees the old file or the new one, and nobody else sees either meanwhile."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(os.open(draft, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.chmod(mode)
    draft.replace(path)


class Keys:
    def __init__(self, folder: Folder) -> None:
        self.root = folder.keys
        self.authority = self.root / "authority.crt"
        self.authority_key = self.root / "authority.key"
        self._revoked = self.root / "revoked"

    def identity(self, host: str) -> Path:
        return self.root / f"{host}.pem"

    def revoked(self) -> frozenset[int]:
        """Serial numbers."""
        try:
            return frozenset(map(int, self._revoked.read_text().split()))
        except FileNotFoundError:
            return frozenset()

    def add_revoked(self, serials: Iterable[int]) -> None:
        if new := set(serials) - self.revoked():
            with self._revoked.open("a") as file:
                file.writelines(f"{serial}\n" for serial in new)
                file.flush()
                os.fsync(file.fileno())

    def context(self, host: str, server: bool) -> ssl.SSLContext:
        """A machine that holds the authority's key issues its own first certificate."""
        if not self.identity(host).exists():
            if not self.authority_key.exists():
                raise Refusal(
                    f"{host} has no certificate: run `pse host-key {host}` on the head, "
                    f"then `pse up --key {host}.key` here; in a shared folder, start the head first"
                )
            from engine.remote.authority import Authority

            Authority(self).issue(host)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False  # the link compares the name with cluster.db's instead
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(self.authority)
            context.load_cert_chain(self.identity(host))
        except OSError as error:
            raise Refusal(
                f"cannot read the certificates in {self.root} ({error.strerror}); "
                f"issue another with `pse host-key {host}`"
            ) from error
        return context
