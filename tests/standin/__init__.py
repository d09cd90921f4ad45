"""A CuPy that runs the compiled PTX on the CPU, so that the real `cuda` backend can be tested anywhere."""
