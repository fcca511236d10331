"""From a model's Python source to vector code that plays one replica in each lane."""
