"""The stress and the bins that suit the paper's network, for `methods.rare`."""
