"""The `scene` family: a class for each pixel, and a tree over the regions of a picture.

network.py, merging.py         the paper's network and loss, and the greedy search for a tree
model.py, scene.py             the loaded model, and its result for one picture
picture_files.py, pictures.py  finding pictures, and decoding them
superpixels.py                 the regions of a picture and their features
labelled.py, scoring.py        pictures with gold labels, and the metrics
train.py                       configuration and training
"""
