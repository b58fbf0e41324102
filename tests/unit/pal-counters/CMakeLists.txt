keel_add_test(pal-model catalogue_test.cpp model_test.cpp LIBRARIES keel_pal_model)
