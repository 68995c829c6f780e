import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The suite runs in several processes, whose BLAS threads would only fight.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
