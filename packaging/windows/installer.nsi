; Installs dist\MetaboDesk for one user, without administrator rights. release.py compiles it.

; Debian's NSIS can make a 64-bit installer, which Wine needs. NSIS for Windows makes 32-bit ones.
!if /FileExists "${NSISDIR}/Stubs/lzma_solid-amd64-unicode"
  Target amd64-unicode
!else
  Target x86-unicode
!endif
SetCompressor /SOLID lzma
SetCompressorDictSize 64 ; MB: enough to see that the two programs are nearly the same

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define CLASSES "Software\Classes"
!define INSTALLED "Software\Microsoft\Windows\CurrentVersion\Uninstall"
!define ENTRY "${INSTALLED}\MetaboDesk"
!define ENTRY_OF_0_1_0 "${INSTALLED}\{6C1E0A52-7B3D-4F89-9A47-D25E8B30C6F1}_is1"
!define FILE_TYPE "MetaboDesk.Project"
!define STILL_RUNNING 5 ; an exit status

Name "MetaboDesk"
Caption "MetaboDesk ${VERSION} Setup"
BrandingText " "
OutFile "${SETUP}"
RequestExecutionLevel user
ManifestDPIAware true
InstallDir "$LOCALAPPDATA\Programs\MetaboDesk"
InstallDirRegKey HKCU "${ENTRY}" "UninstallString"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TEXT "This installs MetaboDesk ${VERSION} for your user only. It needs \
  no administrator rights.$\n$\nAn earlier version is replaced. Your projects and settings stay."
!define MUI_FINISHPAGE_RUN "$INSTDIR\MetaboDesk.exe"
!define MUI_FINISHPAGE_SHOWREADME
!define MUI_FINISHPAGE_SHOWREADME_TEXT "Put a shortcut on the desktop"
!define MUI_FINISHPAGE_SHOWREADME_NOTCHECKED
!define MUI_FINISHPAGE_SHOWREADME_FUNCTION AddToDesktop
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes the program. Your projects and settings stay."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A program that runs cannot be opened for writing. It is never ended here: it may hold unsaved work.
!macro WaitUntilClosed program
  ${DoWhile} ${FileExists} "$INSTDIR\${program}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${program}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
      "MetaboDesk is running. Save your work, close it, and click Retry." /SD IDCANCEL IDRETRY`
      SetErrorLevel ${STILL_RUNNING}
      Quit
    ${EndIf}
  ${Loop}
!macroend

; Only what an installer put there, since a user may have saved projects in this folder.
!macro RemoveProgram
  !insertmacro WaitUntilClosed "MetaboDesk.exe"
  !insertmacro WaitUntilClosed "metabodesk-cli.exe"
  ${If} ${FileExists} "$INSTDIR\_internal\metabodesk\*.*"
    RMDir /r "$INSTDIR\licences"
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
  Delete "$INSTDIR\MetaboDesk.exe"
  Delete "$INSTDIR\metabodesk-cli.exe"
  Delete "$INSTDIR\uninstall.exe"
!macroend

!macro AnnounceFileTypes
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
!macroend

Function .onInit
  ${IfNot} ${AtLeastBuild} 17763
    MessageBox MB_ICONSTOP "MetaboDesk needs Windows 10, version 1809 or newer." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Function AddToDesktop
  CreateShortcut "$DESKTOP\MetaboDesk.lnk" "$INSTDIR\MetaboDesk.exe"
FunctionEnd

Section
  !insertmacro RemoveProgram
  ; What the installer of 0.1.0 left in the same folder.
  ReadRegStr $0 HKCU "${ENTRY_OF_0_1_0}" "InstallLocation"
  ${If} $0 == "$INSTDIR\"
    Delete "$INSTDIR\unins000.*"
    DeleteRegKey HKCU "${ENTRY_OF_0_1_0}"
  ${EndIf}

  SetOutPath "$INSTDIR"
  AllowSkipFiles off
  File /r "${BUILT}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"

  SetOutPath "$DOCUMENTS" ; where the shortcuts start, and so where files are first saved
  CreateShortcut "$SMPROGRAMS\MetaboDesk.lnk" "$INSTDIR\MetaboDesk.exe"
  WriteRegStr HKCU "${CLASSES}\.mdesk" "" "${FILE_TYPE}"
  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}" "" "MetaboDesk project"
  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\DefaultIcon" "" "$INSTDIR\MetaboDesk.exe,0"
  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\shell\open\command" "" '"$INSTDIR\MetaboDesk.exe" "%1"'
  !insertmacro AnnounceFileTypes

  WriteRegStr HKCU "${ENTRY}" "DisplayName" "MetaboDesk"
  WriteRegStr HKCU "${ENTRY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" "DisplayIcon" "$INSTDIR\MetaboDesk.exe"
  WriteRegStr HKCU "${ENTRY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${ENTRY}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${ENTRY}" "NoModify" 1
  WriteRegDWORD HKCU "${ENTRY}" "NoRepair" 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${ENTRY}" "EstimatedSize" $0
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\MetaboDesk.lnk"
  Delete "$DESKTOP\MetaboDesk.lnk"
  ReadRegStr $0 HKCU "${CLASSES}\.mdesk" ""
  ${If} $0 == "${FILE_TYPE}"
    DeleteRegKey HKCU "${CLASSES}\.mdesk"
  ${EndIf}
  DeleteRegKey HKCU "${CLASSES}\${FILE_TYPE}"
  DeleteRegKey HKCU "${ENTRY}"
  !insertmacro AnnounceFileTypes
SectionEnd
