"""Points chosen by a criterion, from what their runs would teach about the feasible region."""

import time
from pkgutil import resolve_name

import numpy as np

from shoalmap.acquisitions.design import SAME_POINT, farthest, gaps
from shoalmap.acquisitions.strategies.strategy import Request, Strategy
from shoalmap.surrogates.arrays import Array


class LookAhead(Strategy):
    criterion = ""
    """Its name under criteria/, if that is not the strategy's."""

    def propose(self, request: Request) -> Array:
        """None if the models see nothing left to learn. What the rules cut from the first design goes to the gaps."""
        # Imported here because the first design should not wait for SciPy.
        from shoalmap.acquisitions.strategies.batch import Batch

        count = request.count - max(self.initial - len(request.taken), 0)
        if count <= 0:
            return request.pending[:0]
        name, nodes, chosen = self.criterion or self.problem.strategy, request.goal.nodes, self.audits(request, count)
        criterion = resolve_name(f"shoalmap.acquisitions.criteria.{name}:{name}")
        deadline, most = time.monotonic() + request.seconds, self.settings.look_ahead.most_fantasies
        while len(chosen) < count and nodes.error > 1e-9 and nodes.probability.max() > 1e-9:
            if time.monotonic() >= deadline:
                # The rest are spread where there is doubt, which takes no time.
                left = count - len(chosen)
                # A node's weight is least where the doubt is greatest. The other nodes would draw points to outliers.
                doubtful = nodes.nodes[np.argsort(nodes.weights)[: max(2 * left, len(nodes.nodes) // 2)]]
                return np.vstack([chosen, farthest(doubtful, np.vstack([request.taken, chosen]), left)])
            pending = np.vstack([request.pending, chosen])
            batch = Batch(request.goal, request.models.random(1, len(pending)))
            more = batch.choose(criterion, pending, min(count - len(chosen), most), deadline)
            if not len(more) and time.monotonic() < deadline:
                break
            chosen = np.vstack([chosen, more])
        return chosen

    def audits(self, request: Request, count: int) -> Array:
        return request.pending[:0]


class AuditedLookAhead(LookAhead):
    criterion = "look_ahead"

    def audits(self, request: Request, count: int) -> Array:
        beside = self._flanks if self._scatters(request) else self._inside
        return np.vstack([beside(request, count), self._outside(request, count)])[:count]

    def _scatters(self, request: Request) -> bool:
        """Whether a study of crashes alone has had time to place its border, and finds it blurred by chance."""
        settings, problem, data = self.settings.look_ahead, self.problem, request.data
        if problem.limits or problem.replicates > 1 or len(data) < settings.flanks_from * problem.space.dimension:
            return False
        return not data.ran.all() and request.models.classifier.weight_of("border") > settings.likely_chance

    def _flanks(self, request: Request, count: int) -> Array:
        """Some points on either side of a scattered border. Runs on it cannot show how far the scatter reaches."""
        settings, taken, rows = self.settings.look_ahead, request.taken, request.goal.nodes.uniform[:1024]
        rows = rows[gaps(rows, taken) > SAME_POINT]
        p_runs, chosen = request.models.success(rows)[0], list[int]()
        for turn in range(len(taken) // settings.audit_every, (len(taken) + count) // settings.audit_every):
            chance = 1 - p_runs if turn % 2 else p_runs
            sure = np.setdiff1d(np.flatnonzero(chance > settings.inside_sure), chosen)
            shallow = sure[np.argsort(chance[sure])[: int(settings.inside_depth * len(sure))]]
            chosen += request.random.permutation(shallow)[:1].tolist()
        return rows[chosen]

    def _inside(self, request: Request, count: int) -> Array:
        """Some points a little inside a crash border that may or may not be sharp.

        On the border itself, scattered crashes look just like a sharp border. Here they are a surprise. A study with
        limits needs none, since its runs along the limits do the same job.
        """
        settings, taken, problem = self.settings.look_ahead, request.taken, self.problem
        made = np.array([len(taken), len(taken) + count])
        due = np.ptp((settings.inside_audits * np.log1p(made / settings.inside_fade)).astype(int))
        if not due or problem.limits or problem.replicates > 1 or request.data.ran.all():
            return taken[:0]
        classifier, nodes = request.models.classifier, request.goal.nodes
        if not 0 < classifier.chance_weight < settings.proven_chance or nodes.error > settings.inside_error:
            return taken[:0]
        sure = nodes.uniform[:1024][nodes.probability[:1024] > settings.inside_sure]
        latent = classifier.leading.at(sure)
        shallow = np.argsort(latent.mean / latent.sd)[: int(settings.inside_depth * len(sure))]
        return request.random.permutation(sure[shallow])[:due]

    def _outside(self, request: Request, count: int) -> Array:
        """Some points in gaps of the infeasible region, when the models are sure of it so early that it is suspect.

        Without them, a lost island stays lost while the known border is polished. A warning sign is always suspect,
        since it is never seen where runs crash.
        """
        nodes, taken, known = request.goal.nodes, request.taken, len(request.data.pooled)
        signed = request.models.warning_sign()
        suspect = signed or (self.problem.limits and known < 15 * self.problem.space.dimension)
        if not suspect or nodes.error > (2 if signed else 0.5) / known:
            return taken[:0]
        rows, probability, every = nodes.uniform[:512], nodes.probability[:512], self.settings.look_ahead.audit_every
        outside = np.flatnonzero(probability < 0.5)
        likelier = outside[np.argsort(-probability[outside], kind="stable")[: len(outside) // 2]]
        return farthest(rows[likelier], taken, (len(taken) + count) // every - len(taken) // every)
