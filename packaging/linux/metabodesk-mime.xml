<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-metabodesk">
    <comment>MetaboDesk project</comment>
    <sub-class-of type="application/zip"/>
    <icon name="metabodesk"/>
    <glob pattern="*.mdesk"/>
  </mime-type>
</mime-info>
