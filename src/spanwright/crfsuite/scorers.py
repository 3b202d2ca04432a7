"""Values for the `scoring` of `cross_val_score` and `GridSearchCV`."""

from sklearn.metrics import make_scorer

from spanwright.crfsuite import metrics

flat_accuracy = make_scorer(metrics.flat_accuracy_score)
sequence_accuracy = make_scorer(metrics.sequence_accuracy_score)
