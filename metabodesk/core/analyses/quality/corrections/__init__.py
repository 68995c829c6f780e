"""Tries every correction on a study, and recommends one."""
