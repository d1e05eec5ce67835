"""Deploys: what moved, which commit is to blame, migrations, packages, and edits that belong together."""
