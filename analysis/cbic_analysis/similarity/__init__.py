"""How alike images are, by what it costs to code one with the help of another."""

from cbic_analysis.similarity.changes import ChangeMap, change_map
from cbic_analysis.similarity.distances import Ranking, distance_matrix, rank_similar
from cbic_analysis.similarity.grouping import Grouping, group_images

__all__ = [
    "ChangeMap",
    "Grouping",
    "Ranking",
    "change_map",
    "distance_matrix",
    "group_images",
    "rank_similar",
]
