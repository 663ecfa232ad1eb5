"""From field records and raster layers to a map that can be defended.

>>> layers = lm.open_layers("layers", categorical="rock")
>>> model = lm.fit("samples.csv", layers, response="zinc", settings={"n_estimators": 20})
>>> model.map(layers, "maps")["prediction"].name
'prediction.tif'
"""

import lazy_loader

from likelymap.version import __version__ as __version__

# The stub lists the names. They are imported on first use, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
