"""A modelled plane: its fit, and the passes of each diagonal."""

import numpy as np

from .arithmetic import real
from .bins import Bins
from .coder import Coder
from .fields import Fields
from .mixer import evidence, mix, predict, spread_of
from .repeats import NO_LEVEL, Repeats
from .search import Candidates, context_sums, new_table


class PlaneDecoder:
    def __init__(self, reader, model, level_map, canvas, earlier):
        self.model = model
        self.canvas = canvas
        self.top = level_map.top
        self.brightness_offset = np.int64(level_map.brightness_offset()).astype(np.float32)
        first_level = reader.number()
        first_error = real(reader.number()) / 4
        self.coefficients = (
            real([reader.signed_number() for _ in range(model.term_count())]) / 512
        )
        self.coder = Coder(reader)
        self.fields = Fields(canvas, first_level, first_error, earlier)
        self.repeats = Repeats(model, self.fields, self.top)
        self.table = new_table(canvas.samples)

    def decode(self):
        for x, y in self.canvas.diagonals():
            here = y * self.canvas.width + x
            neighbours = self.canvas.neighbours(x, y)
            taps = self.fields.read(self.model.taps, x, y)
            if self.model.searches:
                levels, predictions = self._repeat_then_search(taps, here, neighbours)
            else:
                levels, predictions = self._without_search(taps)
            self.fields.fill(here, neighbours, levels, predictions)
        self.coder.finish()
        return self.fields

    def _weigh(self, taps):
        prediction = predict(self.model, self.coefficients, taps, self.top)
        spread = spread_of(self.model, taps)
        inputs = evidence(self.model, taps, prediction, spread, self.brightness_offset)
        return prediction, spread, inputs

    def _without_search(self, taps):
        prediction, spread, inputs = self._weigh(taps)
        bins = Bins(mix(self.model, inputs), prediction, spread, self.top)
        return bins.read_levels(self.coder, np.ones(len(spread), bool)), prediction

    def _repeat_then_search(self, taps, here, neighbours):
        sums = context_sums(self.model, taps)
        guesses, holds = self.repeats.take_pass(self.coder, here, neighbours, sums[-1])
        levels, predictions = guesses.copy(), real(guesses)
        if not holds.all():
            is_open = ~holds
            levels[is_open], predictions[is_open] = self._search(
                taps[:, is_open], sums[:, is_open], guesses[is_open]
            )
        return levels, predictions

    def _search(self, taps, sums, refuted):
        prediction, spread, inputs = self._weigh(taps)
        candidates = Candidates(self.model, self.table, taps, sums, refuted, self.top)
        outputs = mix(self.model, np.vstack([inputs, candidates.evidence(prediction, spread)]))
        levels = candidates.choose(self.coder, outputs[3:])
        chose_none = levels == NO_LEVEL
        if chose_none.any():
            bins = Bins(outputs[:3], prediction, spread, self.top)
            bins.cut(candidates.levels, candidates.distinct)
            levels = np.where(chose_none, bins.read_levels(self.coder, chose_none), levels)
        candidates.own_entries.update(levels)
        return levels, prediction
