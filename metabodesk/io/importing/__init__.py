"""From files to a study. Imports run one way: from here to layouts, to sheets, to cells."""
