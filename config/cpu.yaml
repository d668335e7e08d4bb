# Any x86 or Arm processor, through OpenVINO. docs/settings.md lists every setting.
/**:
  ros__parameters:
    device: cpu
    preset: balanced
