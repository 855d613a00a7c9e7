foreach(name kernels transformer training_runs)
  hlogn_pytest(test_${name}.py LABEL training SHARED)
endforeach()
