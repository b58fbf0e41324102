keel_add_test(import torch.cpp)
