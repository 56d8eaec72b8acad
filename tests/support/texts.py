"""Small files of our own in other tools' formats."""

GML = """graph [
  node [ id 0 label "NO" Latitude 0 Longitude 0 ]
  node [ id 1 label "X" Latitude 0 Longitude 90 ]
  node [ id 2 label "X" ]
  edge [ source 0 target 1 LinkSpeedRaw 8000000.0 ]
  edge [ source 0 target 1 ]
  edge [ source 1 target 2 ]
]"""
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="n" for="node" attr.name="label"/><key id="s" for="edge" attr.name="LinkSpeedRaw"/>
  <key id="y" for="node" attr.name="Latitude"/><key id="x" for="node" attr.name="Longitude"/>
  <graph edgedefault="undirected">
    <node id="0"><data key="n">NO</data><data key="y">0</data><data key="x">0</data></node>
    <node id="1"><data key="n">X</data><data key="y">0</data><data key="x">90</data></node>
    <node id="2"><data key="n">X</data></node>
    <edge id="e" source="0" target="1"><data key="s">8000000.0</data></edge>
    <edge id="e" source="0" target="1"/><edge source="1" target="2"/>
  </graph>
</graphml>"""
PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Floyd">
    <zone id="lab" routing="Floyd">
      <host id="a.lab" speed="2Gf, 1Gf" pstate="1" core="4"><prop id="watts" value="9"/></host>
      <host id="b" speed="5.0E8f"/>
      <router id="gate"/>
      <link id="split" bandwidth="100MBps" latency="1ms" sharing_policy="SPLITDUPLEX"/>
      <link id="plain" bandwidth="400Mbps" latency="2ms"/>
      <route src="a.lab" dst="gate"><link_ctn id="split" direction="UP"/></route>
      <route src="gate" dst="b"><link_ctn id="plain"/></route>
    </zone>
    <zone id="middle" routing="Full">
      <router id="west"/><router id="east"/>
      <link id="out" bandwidth="1GBps"/><link id="home" bandwidth="1GBps"/>
      <route src="west" dst="east" symmetrical="NO"><link_ctn id="out"/></route>
      <route src="east" dst="west" symmetrical="NO"><link_ctn id="home"/></route>
    </zone>
    <cluster id="farm" prefix="n" suffix="" radical="1-3,7" speed="1Gf" core="2" bw="10MBps" lat="0" bb_bw="15MBps"/>
    <link id="fat" bandwidth="1GiBps" sharing_policy="FATPIPE"/>
    <link id="last" bandwidth="1GBps"/>
    <zoneRoute src="lab" dst="middle" gw_src="gate" gw_dst="west"><link_ctn id="fat"/></zoneRoute>
    <zoneRoute src="middle" dst="farm" gw_src="east" gw_dst="nfarm_router"><link_ctn id="last"/></zoneRoute>
  </zone>
</platform>"""
DAX = """<adag xmlns="http://pegasus.isi.edu/schema/DAX">
  <job id="A" name="same" runtime="10">
    <uses file="raw" link="input" size="7"/><uses file="half" link="output" size="100"/>
    <uses file="log" link="output" size="5"/>
  </job>
  <job id="B" name="same" runtime="-2">
    <uses file="half" link="input" size="999"/><uses file="whole" link="output" size="30"/>
  </job>
  <job id="C"><profile namespace="pegasus" key="runtime">4</profile><uses name="log" link="input" size="5"/></job>
  <child ref="B"><parent ref="A"/></child>
</adag>"""
WFFORMAT = """{"schemaVersion": "1.5", "workflow": {
  "specification": {
    "tasks": [
      {"id": "A", "name": "same", "children": ["B"], "inputFiles": ["raw"], "outputFiles": ["half"]},
      {"id": "B", "name": "same", "parents": ["A"], "inputFiles": ["half"], "outputFiles": ["whole"]}],
    "files": [{"id": "raw", "sizeInBytes": 7}, {"id": "half", "sizeInBytes": 100}, {"id": "whole", "sizeInBytes": 30}]},
  "execution": {"tasks": [{"id": "B", "runtimeInSeconds": 2}, {"id": "A", "runtimeInSeconds": 10, "coreCount": 1}]}}}"""
