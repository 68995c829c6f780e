#!/bin/sh
# Puts MetaboDesk, where it stands, into this user's menu, and lets it open .mdesk files.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}

install -D -m 644 "$here/metabodesk.svg" "$data/icons/hicolor/scalable/apps/metabodesk.svg"
install -D -m 644 "$here/metabodesk-mime.xml" "$data/mime/packages/metabodesk.xml"
mkdir -p "$data/applications"
{
    grep -v '^Exec=' "$here/metabodesk.desktop"
    printf 'Exec="%s/metabodesk" %%F\n' "$here"
} > "$data/applications/metabodesk.desktop"

if command -v update-mime-database > /dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database > /dev/null; then update-desktop-database "$data/applications"; fi
echo "MetaboDesk is in the applications menu."
