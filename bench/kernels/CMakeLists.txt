if(HLOGN_HAVE_CUDA AND TARGET CUDA::cusparse)
  add_executable(bench-cg-product cg_product.cpp bandwidth.cu)
  target_link_libraries(bench-cg-product PRIVATE hlogn_workloads CUDA::cusparse)
  set_target_properties(bench-cg-product PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()
