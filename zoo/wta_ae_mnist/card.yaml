notes: |
  This is the baseline for [rwta_mnist](../rwta_mnist/README.md), on the same clips and readout.
paper: 98.98% (1.02% error).
data: |
  MNIST, complete, by Yann LeCun, Corinna Cortes and Christopher Burges; CC BY-SA 3.0 as commonly
  stated.
source: mnist.npz
