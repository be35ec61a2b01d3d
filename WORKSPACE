workspace(name = "rwta_tf_workspace")
