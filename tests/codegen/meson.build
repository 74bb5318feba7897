# Tests of the generator and of the code that it generates.
