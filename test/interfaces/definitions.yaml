# The fields of the optional messages that have no wheel. With these, the type hashes are those of upstream's packages.
tf2_msgs:
  TFMessage: ["geometry_msgs/TransformStamped[] transforms"]
vision_msgs:
  Point2D: [float64 x, float64 y]
  Pose2D: [Point2D position, float64 theta]
  BoundingBox2D: [Pose2D center, float64 size_x, float64 size_y]
  BoundingBox3D: [geometry_msgs/Pose center, geometry_msgs/Vector3 size]
  ObjectHypothesis: [string class_id, float64 score]
  ObjectHypothesisWithPose: [ObjectHypothesis hypothesis, geometry_msgs/PoseWithCovariance pose]
  Detection2D: [std_msgs/Header header, "ObjectHypothesisWithPose[] results", BoundingBox2D bbox, string id]
  Detection3D: [std_msgs/Header header, "ObjectHypothesisWithPose[] results", BoundingBox3D bbox, string id]
  Detection2DArray: [std_msgs/Header header, "Detection2D[] detections"]
  Detection3DArray: [std_msgs/Header header, "Detection3D[] detections"]
hri_msgs:
  IdsList: [std_msgs/Header header, "string[] ids"]
  NormalizedPointOfInterest2D: [float32 x, float32 y, float32 c]
  NormalizedRegionOfInterest2D: [std_msgs/Header header, float32 xmin, float32 ymin, float32 xmax, float32 ymax, float32 c]
  Skeleton2D: [std_msgs/Header header, "NormalizedPointOfInterest2D[18] skeleton"]
foxglove_msgs:
  CompressedVideo: [builtin_interfaces/Time timestamp, string frame_id, "uint8[] data", string format]
ffmpeg_image_transport_msgs:
  FFMPEGPacket:
    [std_msgs/Header header, int32 width, int32 height, string encoding, uint64 pts, uint8 flags, bool is_bigendian, "uint8[] data"]
