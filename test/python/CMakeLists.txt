foreach(folder native with_pyro)
  add_test(NAME python.${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider test/python/${folder})
  set_property(TEST python.${folder} PROPERTY ENVIRONMENT
    PYTHONPATH=${PROJECT_BINARY_DIR}/python OMP_NUM_THREADS=1)
endforeach()
