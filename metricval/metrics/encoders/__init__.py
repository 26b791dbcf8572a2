"""Load and run the BERT models behind BERTScore, CheXbert and RadGraph.

Only `model_scorer` and `radgraph_archive` can be imported without torch.
"""
