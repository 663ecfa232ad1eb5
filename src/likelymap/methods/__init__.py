"""Methods: scikit-learn estimators on a table. None of them ever sees a file."""
