"""Reading graphs from files. Each format's reader turns text into ``Edges``.

The readers of networkx are not used, since they refuse repeated edges or merge them uncounted.
"""
