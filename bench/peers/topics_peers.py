"""Times gensim and scikit-learn on the documents that BenchmarkTrain in topics/ trains on.

    python topics_peers.py BAGS TOPICS PEER:PASSES...

BAGS has one document a line, as its terms with spaces between. PEER is a key of
PEERS. Only training is timed. Each line printed gives, over three seeds, the
seconds and the NPMI of the topics' top ten terms in whole documents.
"""

import itertools
import os
import sys
import time

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel, LdaMulticore
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

SEEDS = 3


def gensim(model, **options):
    def prepare(counts, topics, passes, seed):
        corpus = [list(bag) for bag in Sparse2Corpus(counts, documents_columns=False)]
        words = {i: str(i) for i in range(counts.shape[1])}
        return lambda: model(
            corpus, num_topics=topics, id2word=words, passes=passes, eval_every=None, random_state=seed, **options
        ).get_topics()

    return prepare


def sklearn(**options):
    def prepare(counts, topics, passes, seed):
        model = LatentDirichletAllocation(n_components=topics, max_iter=passes, random_state=seed, **options)
        return lambda: model.fit(counts).components_

    return prepare


PEERS = {
    "gensim": gensim(LdaModel),
    "gensim-auto": gensim(LdaModel, alpha="auto", eta="auto"),
    "gensim-multicore": gensim(LdaMulticore, workers=os.cpu_count()),
    "sklearn": sklearn(n_jobs=-1),
    "sklearn-online": sklearn(learning_method="online"),
}


def coherence(counts, weights):
    used = (counts > 0).tocsc().astype(np.float64)
    scores = []
    for topic in weights:
        top = used[:, np.argsort(-topic, kind="stable")[:10]]
        p = (top.T @ top).toarray() / counts.shape[0]
        for a, b in itertools.combinations(range(10), 2):
            scores.append(np.log(p[a, b] / (p[a, a] * p[b, b])) / -np.log(p[a, b]) if p[a, b] else -1)
    return np.mean(scores)


def main():
    with open(sys.argv[1], encoding="utf-8") as bags:
        counts = CountVectorizer(analyzer=str.split).fit_transform(bags)
    for run in sys.argv[3:]:
        peer, passes = run.split(":")
        seconds, npmi = [], []
        for seed in range(SEEDS):
            train = PEERS[peer](counts, int(sys.argv[2]), int(passes), seed)
            start = time.perf_counter()
            weights = train()
            seconds.append(time.perf_counter() - start)
            npmi.append(coherence(counts, weights))
        print(f"{run}\t{np.mean(seconds):.2f} s\tNPMI {np.mean(npmi):.3f}\tlowest {min(npmi):.3f}", flush=True)


if __name__ == "__main__":
    main()
