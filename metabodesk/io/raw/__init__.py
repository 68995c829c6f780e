"""Raw files: mzML, mzXML and ANDI netCDF, their index on disk, and extraction from them."""
