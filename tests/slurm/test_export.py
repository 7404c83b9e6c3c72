import pytest


@pytest.mark.parametrize(
    ("users", "groups", "allowed", "to_make"),
    [
        ("", "staff", "staff", ""),
        ("user1", "staff", "staff,pse-main", "user1"),
        ("user1 !user2", "!guests", "pse-main", "user1"),
        ("!user1", "!guests", "pse-main", "everyone but user1 and the members of guests"),
        ("user1 !user2", "staff", "pse-main", "user1; also the members of staff but user2"),
    ],
)
def test_an_export_admits_nobody_who_was_kept_out(cluster, users, groups, allowed, to_make):
    lists = {"PSE_USERS": users, "PSE_GROUPS": groups}
    lines = (f"main {token} {names}\n" for token, names in lists.items() if names)
    cluster.write(cluster.folder.database.read_text() + "".join(lines))
    exported = cluster.pse("export", "slurm")
    assert f" AllowGroups={allowed} " in exported
    assert f"# - pse-main, of {to_make}\n" in exported if to_make else "Make" not in exported
