; Installs dist\MetaboDesk for one user, without administrator rights. freeze.py compiles it.

[Setup]
AppId={{6C1E0A52-7B3D-4F89-9A47-D25E8B30C6F1}
AppName=MetaboDesk
AppVersion={#Version}
DefaultDirName={autopf}\MetaboDesk
PrivilegesRequired=lowest
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
MinVersion=10.0.17763
ChangesAssociations=yes
DisableProgramGroupPage=yes
SourceDir=..\..
OutputDir=dist
OutputBaseFilename=metabodesk-{#Version}-setup
SetupIconFile=build\metabodesk.ico
UninstallDisplayIcon={app}\MetaboDesk.exe
SolidCompression=yes
WizardStyle=modern

[Tasks]
Name: "desktopicon"; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked

[InstallDelete]
; Methods are found by looking, so an older version's modules must not stay.
Type: filesandordirs; Name: "{app}\_internal"

[UninstallDelete]
; Python and Numba leave their caches there.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "dist\MetaboDesk\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\MetaboDesk"; Filename: "{app}\MetaboDesk.exe"
Name: "{autodesktop}\MetaboDesk"; Filename: "{app}\MetaboDesk.exe"; Tasks: desktopicon

[Registry]
Root: HKA; Subkey: "Software\Classes\.mdesk"; ValueType: string; ValueData: "MetaboDesk.Project"; Flags: uninsdeletevalue uninsdeletekeyifempty
Root: HKA; Subkey: "Software\Classes\MetaboDesk.Project"; ValueType: string; ValueData: "MetaboDesk project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\MetaboDesk.Project\DefaultIcon"; ValueType: string; ValueData: "{app}\MetaboDesk.exe,0"
Root: HKA; Subkey: "Software\Classes\MetaboDesk.Project\shell\open\command"; ValueType: string; ValueData: """{app}\MetaboDesk.exe"" ""%1"""

[Run]
Filename: "{app}\MetaboDesk.exe"; Description: "{cm:LaunchProgram,MetaboDesk}"; Flags: nowait postinstall skipifsilent
