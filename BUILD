# Bazel runs these with the `python3` on PATH, which must have the dependencies in setup.cfg.

py_library(
    name = "rwta_tf_lib",
    srcs = glob(["rwta_tf/**/*.py"]),
    data = glob([
        "rwta_tf/reporting/templates/*",
        "zoo/**",
    ]),
    imports = ["."],
    visibility = ["//visibility:public"],
)

py_binary(
    name = "train_main",
    srcs = ["train_main.py"],
    legacy_create_init = False,
    deps = [":rwta_tf_lib"],
)

[
    py_test(
        name = test[len("tests/"):-len(".py")],
        timeout = "long",
        srcs = glob(["tests/*.py"]),
        args = [test],
        data = glob([
            "docs/*.md",
            "tests/format1/**",
        ]) + [
            "README.md",
            "pyproject.toml",
            ":train_main",
        ],
        legacy_create_init = False,
        main = "tests/run_pytest.py",
        deps = [":rwta_tf_lib"],
    )
    for test in glob(["tests/test_*.py"])
]
