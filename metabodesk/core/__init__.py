"""The computation: no Qt, no plotting, no study files."""
