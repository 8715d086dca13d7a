"""`care keys`, on the store that the CARE_ settings name."""

import argparse
import shlex
import sys

from care_core.service.accounts import keys
from care_core.service.settings import Settings
from care_core.service.storage.store import Store


def run(args: argparse.Namespace) -> None:
    store = Store(Settings.load())
    store.prepare()
    if args.action == "create":
        is_first = not keys.in_use(store)
        print(keys.create(store, args.name, args.owner))
        print("Keep this key now: only its hash is stored.", file=sys.stderr)
        if is_first:
            adopt = shlex.join(["care", "keys", "adopt", args.owner or args.name])
            print(
                f"Every request now needs a key. To give this one what was stored with none: {adopt}", file=sys.stderr
            )
    elif args.action == "reset":
        keys.reset(store)
        print("Forgot every key. The owners' data stays, and a new key with the same owner sees it.")
    elif args.action == "revoke":
        keys.revoke(store, args.name)
        print(f"Revoked {args.name!r}. Its owner's data stays, and a new key with that owner sees it.")
    elif args.action == "adopt":
        print(f"{args.owner!r} now owns the {keys.adopt(store, args.owner)} datasets that were stored with no key.")
    else:
        for key in keys.listed(store):
            print(f"{key.name}\towner {key.owner}\tmade {key.created_at:%Y-%m-%d}")
