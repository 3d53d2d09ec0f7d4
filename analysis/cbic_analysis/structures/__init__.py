"""Finds points, lines, planes and circles among outliers."""

from cbic_analysis.structures.depth import depth_to_points
from cbic_analysis.structures.finder import StructureFinder
from cbic_analysis.structures.location import sparse_location
from cbic_analysis.structures.msv import MSV
from cbic_analysis.structures.rra import RRA
from cbic_analysis.structures.shapes import Shape

__all__ = ["MSV", "RRA", "Shape", "StructureFinder", "depth_to_points", "sparse_location"]
