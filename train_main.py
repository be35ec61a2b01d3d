"""Trains, evaluates and exports a model of the zoo. See `--help`."""

from rwta_tf.cli.train import main

if __name__ == "__main__":
    main()
